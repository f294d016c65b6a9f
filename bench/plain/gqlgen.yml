schema:
  - schema.graphqls
exec:
  filename: exec_gen.go
  package: plain
model:
  filename: models_gen.go
  package: plain

# None of these changes how a query runs.
omit_gqlgen_version_in_file_notice: true
skip_validation: true
skip_mod_tidy: true
