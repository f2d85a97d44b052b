#!/usr/bin/env escript
%% OTP's SSH server, or its client, on port 2222.
-mode(compile).

main([Role]) ->
    {ok, _} = application:ensure_all_started(ssh),
    act(Role).

act("server") ->
    Sftp = ssh_sftpd:subsystem_spec([{root, filename:absname("served")}]),
    Services = [{exec, erlang_eval}, {shell, {shell, start, []}}, {subsystems, [Sftp]}],
    {ok, _} = ssh:daemon(loopback, 2222, [{system_dir, "server"}, {user_dir, "server"} | Services]),
    timer:sleep(infinity);
act("client") ->
    Options = [{user, "guest"}, {user_dir, "client"}, {silently_accept_hosts, true}, {save_accepted_host, false}],
    {ok, Connection} = ssh:connect("localhost", 2222, Options),
    {ok, Channel} = ssh_sftp:start_channel(Connection),
    {ok, Contents} = ssh_sftp:read_file(Channel, "/uploaded"),
    ok = file:write_file("downloaded", Contents).
