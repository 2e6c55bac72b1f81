@test isempty(detect_ambiguities(Sennit; recursive = true))
@test isempty(detect_unbound_args(Sennit; recursive = true))
@test isempty(Docs.undocumented_names(Sennit))
@test isempty(Docs.undocumented_names(Ops))
