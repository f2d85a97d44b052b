# shellcheck shell=bash
# quick
# TLS 1.2 and 1.3 in both roles, against OpenSSL's client and server.
overlay tls
certify() { openssl req -x509 -noenc -keyout "$1.key" -out "$1.crt" -newkey "${@:2}" 2>/dev/null; }
leaf=(-subj /CN=localhost -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE)
certify authority rsa:2048 -subj /CN=authority -addext keyUsage=keyCertSign
certify rsa rsa:2048 "${leaf[@]}" -CA authority.crt -CAkey authority.key
certify ec ec -pkeyopt ec_paramgen_curve:P-256 "${leaf[@]}" -CA authority.crt -CAkey authority.key
certify stranger rsa:2048 "${leaf[@]}"
head -c 1000000 /dev/urandom >file

for case in 2:rsa 2:ec 3:rsa 3:ec; do
    minor=${case%:*} kind=${case#*:}
    options=("-tls1_$minor" -cert "$kind.crt" -key "$kind.key" -CAfile authority.crt -verify_return_error -quiet)

    openssl s_server -accept 127.0.0.1:4433 -naccept 1 -rev -Verify 1 "${options[@]}" &
    await is_listening 4433
    expect "spoke tlsv1.$minor" escript tls.escript client "tlsv1.$minor" "$kind"
    wait $!

    expect "spoke tlsv1.$minor" escript tls.escript server "tlsv1.$minor" "$kind" &
    await is_listening 4433
    openssl s_client -connect 127.0.0.1:4433 "${options[@]}" <<<'send the file' | cmp - file
    wait $!
done

openssl s_server -accept 127.0.0.1:4433 -naccept 1 -rev -cert stranger.crt -key stranger.key &
await is_listening 4433
refuse bad_certificate escript tls.escript client tlsv1.3 rsa
