-module(wrong).
-export([size_of/1]).

-spec size_of(atom()) -> integer().
size_of(Name) -> byte_size(atom_to_list(Name)).
