%% External terms, hashes, compression and NIF calls.
-module(sweep_terms).
-export([lines/1]).

-spec lines(pos_integer()) -> [{atom(), fun(() -> term())}].
lines(Size) ->
    Term = [{order, N, #{item => list_to_binary(Word), price => N / 4, tags => [new, paid]}}
            || {N, Word} <- lists:enumerate(bench_input:words(Size, 1))],
    {Encoded, Bytes} = {term_to_binary(Term), iolist_to_binary(bench_input:words(Size, 2))},
    {Deflated, Key} = {zlib:compress(Bytes), <<Size:256>>},
    [{term_to_binary, fun() -> byte_size(term_to_binary(Term)) end},
     {external_size, fun() -> erlang:external_size(Term) > 0 end},
     {binary_to_term, fun() -> binary_to_term(Encoded) end},
     {phash2, fun() -> erlang:phash2(Term) end},
     {phash2_binary, fun() -> erlang:phash2(Bytes) end},
     {phash2_integer, fun() -> erlang:phash2(Size, 64) end},
     {crc32, fun() -> erlang:crc32(Bytes) end},
     {adler32, fun() -> erlang:adler32(Bytes) end},
     {md5, fun() -> erlang:md5(Bytes) end},
     {compress, fun() -> is_binary(zlib:compress(Bytes)) end},
     {uncompress, fun() -> zlib:uncompress(Deflated) end},
     {nif_hash, fun() -> crypto:hash(sha256, Bytes) end},
     {nif_cipher, fun() -> crypto:crypto_one_time_aead(aes_256_gcm, Key, <<0:96>>, Bytes, <<>>, true) end},
     {nif_xor, fun() -> crypto:exor(Bytes, Bytes) end}].
