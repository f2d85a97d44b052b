# shellcheck shell=bash
# needs: openssh
# OTP's SSH server, with OpenSSH's clients and with OTP's own.
overlay ssh
mkdir server client served
for key in server/ssh_host_ed25519_key client/id_ed25519 stranger; do ssh-keygen -q -t ed25519 -N '' -f "$key"; done
cp client/id_ed25519.pub server/authorized_keys
echo "[localhost]:2222 $(cat server/ssh_host_ed25519_key.pub)" >known_hosts
options=(-F none -o Port=2222 -o User=guest -o UserKnownHostsFile=known_hosts -o BatchMode=yes -o IdentitiesOnly=yes)
head -c 3000000 /dev/urandom >file

escript ssh.escript server &
await is_listening 2222
expect "^$RUNTIME" ssh "${options[@]}" -i client/id_ed25519 localhost "$WHICH_RUNTIME."
refuse 'Permission denied' ssh "${options[@]}" -i stranger localhost ok.

on_terminal ssh "${options[@]}" -i client/id_ed25519 localhost
see '1>'
enter 'lists:sum([1000, 234]).'
see 1234

sftp "${options[@]}" -i client/id_ed25519 localhost <<<'put file uploaded'
escript ssh.escript client
cmp file downloaded
