%% OTP's own NIF libraries, and TLS on top of them.
-module(otp_nifs).
-include("../check.hrl").

main() ->
    Digest = binary:decode_hex(<<"a9993e364706816aba3e25717850c26c9cd0d89d">>),
    ?SAME(Digest, hot(fun(_) -> crypto:hash(sha, ["a", <<"bc">>]) end)),
    ?SAME(Digest, crypto:hash_final(crypto:hash_update(crypto:hash_init(sha), "abc"))),
    {error, {badarg, _, _}} = outcome(fun() -> crypto:hash(?H(none), "abc") end),
    {Key, Iv, Text} = {crypto:strong_rand_bytes(32), <<1:128>>, binary:copy(<<"text">>, 100000)},
    Secret = crypto:crypto_one_time(aes_256_ctr, Key, Iv, Text, true),
    ?SAME(true, Secret =/= Text andalso Text =:= crypto:crypto_one_time(aes_256_ctr, Key, Iv, Secret, false)),
    ?SAME({{2, <<5>>}, <<>>}, asn1rt_nif:decode_ber_tlv(<<2, 1, 5>>)),
    {ok, _} = application:ensure_all_started(ssl),
    Curve = [{key, {namedCurve, secp256r1}}, {digest, sha256}],
    Chain = #{root => Curve, peer => Curve},
    Configs = public_key:pkix_test_data(#{server_chain => Chain, client_chain => Chain}),
    [tls(Version, Configs) || Version <- ['tlsv1.2', 'tlsv1.3']].

tls(Version, #{server_config := ServerConfig, client_config := ClientConfig}) ->
    Options = [binary, {active, false}, {versions, [Version]}],
    {ok, Listener} = ssl:listen(0, [{ip, {127, 0, 0, 1}} | Options ++ ServerConfig]),
    {ok, {Ip, Port}} = ssl:sockname(Listener),
    spawn_link(fun() ->
        {ok, Accepted} = ssl:transport_accept(Listener),
        {ok, Server} = ssl:handshake(Accepted),
        ok = ssl:send(Server, "secret"),
        {error, closed} = ssl:recv(Server, 0)
    end),
    {ok, Client} = ssl:connect(Ip, Port, [{server_name_indication, disable} | Options ++ ClientConfig]),
    ?SAME({ok, <<"secret">>}, ssl:recv(Client, 6)),
    ok = ssl:close(Client).
