extension = Base.get_extension(Sennit, :SennitStatisticsExt)

@test isempty(detect_ambiguities(Sennit, extension; recursive = true))
@test isempty(detect_unbound_args(Sennit, extension; recursive = true))
@test isempty(Docs.undocumented_names(Sennit))
@test isempty(Docs.undocumented_names(Ops))
