# shellcheck shell=bash
# quick
# Common Test, with a configuration file and a peer node.
overlay ct
mkdir logs
expect '2 ok, 0 failed of 2' ct_run -noinput -suite sample_SUITE -config sample.config -logdir logs
grep -q sample_SUITE logs/index.html
refuse on_purpose ct_run -noinput -suite sample_SUITE -case fails -logdir logs
