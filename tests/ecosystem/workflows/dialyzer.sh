# shellcheck shell=bash
# Dialyzer builds a PLT, and finds a fault with it. TypEr reads the same PLT.
overlay dialyzer
expect 'passed successfully' dialyzer --build_plt --output_plt erts.plt --apps erts -Wno_unknown
refuse 'wrong.erl:5:.*byte_size' dialyzer --plt erts.plt wrong.erl
sed -i s/byte_size/length/ wrong.erl
expect 'passed successfully' dialyzer --plt erts.plt wrong.erl
expect 'size_of\(atom\(\)\) -> integer\(\)' typer --plt erts.plt wrong.erl
