# An extension, because Pkg resolves Statistics only through a registry that lists it.
module SennitStatisticsExt

using Sennit: Operand, @op_str, reduction_settings, widened
using Statistics: Statistics

function Statistics.mean(x::Operand; dims = :)
    return op"_npi_mean"(widened(float, x); reduction_settings(x, dims)...)
end

Statistics.mean(f::Union{Function, Type}, x::Operand; dims = :) = Statistics.mean(f.(x); dims)

for (f, op) in ((:var, op"_npi_var"), (:std, op"_npi_std"))
    @eval function Statistics.$f(x::Operand; dims = :, corrected::Bool = true)
        return $op(widened(float, x); reduction_settings(x, dims)..., ddof = Int(corrected))
    end
end

end
