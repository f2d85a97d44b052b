%% The DES cipher (FIPS 46-3) in CBC mode, written with bit syntax.
-module(des).
-export([run/2]).

%% The standard's tables. Bits count from 1, leftmost first.
-define(KEY_CHOICE, [57, 49, 41, 33, 25, 17, 9, 1, 58, 50, 42, 34, 26, 18, 10, 2, 59, 51, 43, 35, 27, 19, 11,
    3, 60, 52, 44, 36, 63, 55, 47, 39, 31, 23, 15, 7, 62, 54, 46, 38, 30, 22, 14, 6, 61, 53, 45, 37, 29, 21,
    13, 5, 28, 20, 12, 4]).
-define(SUBKEY_CHOICE, [14, 17, 11, 24, 1, 5, 3, 28, 15, 6, 21, 10, 23, 19, 12, 4, 26, 8, 16, 7, 27, 20, 13,
    2, 41, 52, 31, 37, 47, 55, 30, 40, 51, 45, 33, 48, 44, 49, 39, 56, 34, 53, 46, 42, 50, 36, 29, 32]).
-define(ROTATIONS, [1, 2, 4, 6, 8, 10, 12, 14, 15, 17, 19, 21, 23, 25, 27, 28]).
-define(PERMUTATION, [16, 7, 20, 21, 29, 12, 28, 17, 1, 15, 23, 26, 5, 18, 31, 10, 2, 8, 24, 14, 32, 27, 3, 9,
    19, 13, 30, 6, 22, 11, 4, 25]).
%% A hexadecimal digit for each entry, row after row.
-define(SUBSTITUTIONS, [
    16#E4D12FB83A6C59070F74E2D1A6CB953841E8D62BFC973A50FC8249175B3EA06D,
    16#F18E6B34972DC05A3D47F28EC01A69B50E7BA4D158C6932FD8A13F42B67C05E9,
    16#A09E63F51DC7B428D709346A285ECBF1D6498F30B12C5AE71AD069874FE3B52C,
    16#7DE3069A1285BC4FD8B56F03472C1AE9A690CB7DF13E52843F06A1D8945BC72E,
    16#2C417AB6853FD0E9EB2C47D150FA3986421BAD78F9C5630EB8C71E2D6F09A453,
    16#C1AF92680D34E75BAF427C9561DE0B389EF528C3704A1DB6432C95FABE17608D,
    16#4B2EF08D3C975A61D0B7491AE35C2F8614BDC37EAF6805926BD814A7950FE23C,
    16#D2846FB1A93E50C71FD8A374C56B0E927B419CE206ADF35821E74A8DFC90356B]).

-record(cipher, {subkeys :: [integer()], boxes :: [tuple()], initial :: [integer()], final :: [integer()]}).

-spec run(pos_integer(), pos_integer()) -> integer().
run(Blocks, Keys) ->
    <<16#85E813540F0AB405:64>> = block(<<16#0123456789ABCDEF:64>>, cipher(<<16#133457799BBCDFF1:64>>)),
    Text = bench_input:bytes(Blocks * 8, 1),
    Encrypt = fun(Seed) -> erlang:phash2(chain(Text, <<0:64>>, cipher(bench_input:bytes(8, Seed)), <<>>)) end,
    bench_input:checksum(Keys, Encrypt).

-spec cipher(binary()) -> #cipher{}.
cipher(Key) ->
    <<C:28/bits, D:28/bits>> = permute(Key, ?KEY_CHOICE),
    Subkeys = [permute(<<(rotate(C, N))/bits, (rotate(D, N))/bits>>, ?SUBKEY_CHOICE) || N <- ?ROTATIONS],
    Initial = [Start - 8 * Step || Start <- [58, 60, 62, 64, 57, 59, 61, 63], Step <- lists:seq(0, 7)],
    #cipher{subkeys = [Subkey || <<Subkey:48>> <- Subkeys],
            boxes = lists:zipwith(fun box/2, lists:seq(0, 7), ?SUBSTITUTIONS),
            initial = Initial,
            final = [To || {_, To} <- lists:sort(lists:zip(Initial, lists:seq(1, 64)))]}.

%% A substitution with the permutation already applied to its outputs.
-spec box(0..7, integer()) -> tuple().
box(Number, Digits) ->
    Output = fun(<<High:1, Column:4, Low:1>>) ->
        Digit = (Digits bsr (252 - 4 * (High * 32 + Low * 16 + Column))) band 15,
        binary:decode_unsigned(permute(<<(Digit bsl (28 - 4 * Number)):32>>, ?PERMUTATION))
    end,
    list_to_tuple([Output(<<Input:6>>) || Input <- lists:seq(0, 63)]).

-spec rotate(bitstring(), integer()) -> bitstring().
rotate(Bits, Count) ->
    <<Front:Count/bits, Back/bits>> = Bits,
    <<Back/bits, Front/bits>>.

-spec permute(bitstring(), [integer()]) -> bitstring().
permute(Bits, Positions) -> << <<(bit(Bits, Position - 1)):1>> || Position <- Positions >>.

-spec bit(bitstring(), integer()) -> 0 | 1.
bit(Bits, Offset) ->
    <<_:Offset, Bit:1, _/bits>> = Bits,
    Bit.

-spec chain(binary(), binary(), #cipher{}, binary()) -> binary().
chain(<<A:32, B:32, Rest/binary>>, <<C:32, D:32>>, Cipher, Done) ->
    Block = block(<<(A bxor C):32, (B bxor D):32>>, Cipher),
    chain(Rest, Block, Cipher, <<Done/binary, Block/binary>>);
chain(<<>>, _, _, Done) ->
    Done.

-spec block(binary(), #cipher{}) -> bitstring().
block(Block, #cipher{subkeys = Subkeys, boxes = Boxes, initial = Initial, final = Final}) ->
    <<Left:32, Right:32>> = permute(Block, Initial),
    permute(rounds(Left, Right, Subkeys, Boxes), Final).

-spec rounds(integer(), integer(), [integer()], [tuple()]) -> binary().
rounds(Left, Right, [], _) ->
    <<Right:32, Left:32>>;
rounds(Left, Right, [Subkey | Subkeys], Boxes) ->
    Wrapped = (Right band 1) bsl 33 bor (Right bsl 1) bor (Right bsr 31),
    rounds(Right, substitute(<<Subkey:48>>, Wrapped, 28, Boxes, Left), Subkeys, Boxes).

-spec substitute(bitstring(), integer(), integer(), [tuple()], integer()) -> integer().
substitute(<<Key:6, Rest/bits>>, Half, Shift, [Box | Boxes], Result) ->
    Output = element((((Half bsr Shift) band 63) bxor Key) + 1, Box),
    substitute(Rest, Half, Shift - 4, Boxes, Result bxor Output);
substitute(<<>>, _, _, [], Result) ->
    Result.
