# Broadcasting calls a function once, on Elements. Each stands for all elements of an array or a
# symbol, and its arithmetic runs operators. Numbers join it through promotion.
struct Element <: Real
    value::Any                   # An Operand or a number.
    temporaries::Vector{NDArray} # Shared by the elements of one expression.
end

Element(number::Real) = Element(number, NDArray[])
Element(element::Element) = element
Base.promote_rule(::Type{Element}, ::Type{<:Real}) = Element
Base.promote_rule(::Type{<:AbstractIrrational}, ::Type{Element}) = Element

function note!(temporaries::Vector{NDArray}, @nospecialize(value))
    value isa NDArray && push!(temporaries, value)
    return value
end

# `x` with elements of type `T`. As in Julia, a value that an integer cannot hold is an error.
function converted(T::Type, x::NDArray)::NDArray
    x.eltype == T && return x
    is_safe = T <: AbstractFloat ||
        x.eltype <: Integer && typemin(T) <= typemin(x.eltype) && typemax(x.eltype) <= typemax(T)
    return is_safe ? op"Cast"(x; dtype = T) : NDArray(Array{T}(x); device = device(x))
end

function converted(T::Type, x::SymbolicNode)
    T <: AbstractFloat ||
        throw(ArgumentError("a symbol's conversion to $T cannot be checked; use Ops.Cast"))
    return op"Cast"(x; dtype = T)
end

# Julia's promotion, except that a number never widens arrays of floats.
function common_type(values::Vector{Any})::Type
    T = Union{}
    for x in values
        x isa NDArray && (T = promote_type(T, x.eltype))
    end
    T !== Union{} && T <: AbstractFloat && return T
    for x in values
        x isa Real &&
            (T = promote_type(T, x isa Union{Integer, AbstractFloat} ? typeof(x) : Float64))
    end
    return T
end

counting(T::Type) = T == Bool ? Int : T

# Gives arrays the type `widen(common_type(values))`. Numbers stay settings, which are Float64, only
# among floats. Symbols have no types yet, and are left to their operators.
function unified(values::Vector{Any}, @nospecialize(widen), temporaries::Vector{NDArray})
    any(x -> x isa SymbolicNode, values) && return values
    T = widen(common_type(values))::Type
    result = copy(values)
    for (i, x) in enumerate(values)
        if x isa NDArray && x.eltype != T
            result[i] = note!(temporaries, converted(T, x))
        elseif x isa Real && !(T <: AbstractFloat)
            result[i] = note!(temporaries, NDArray(convert(T, x); device = device_among(values)))
        end
    end
    return result
end

function apply(@nospecialize(f), op::Operator, @nospecialize(widen), x::Element)
    x.value isa Real && return Element(f(x.value))
    operand = unified(Any[x.value], widen, x.temporaries)[1]
    return Element(note!(x.temporaries, op(operand)), x.temporaries)
end

# The operators are those for two operands, for a number on the right, and for one on the left.
function apply(
    @nospecialize(f),
    ops::NTuple{3, Operator},
    @nospecialize(widen),
    x::Element,
    y::Element,
)
    x.value isa Real && y.value isa Real && return Element(f(x.value, y.value))
    temporaries = (x.value isa Real ? y : x).temporaries
    a, b = unified(Any[x.value, y.value], widen, temporaries)
    result = if b isa Real
        ops[2](a; scalar = Float64(b), is_int = b isa Integer)
    elseif a isa Real
        ops[3](b; scalar = Float64(a), is_int = a isa Integer)
    else
        ops[1](a, b)
    end
    return Element(note!(temporaries, result), temporaries)
end

# Operators add Bools as `|` does, and a symbol's type is unknown, so its conditions are integers.
function condition(x::Element)
    return x.value isa SymbolicNode ? Element(op"Cast"(x.value; dtype = Int64), x.temporaries) : x
end

"""
    relu(x)

`max(x, 0)` of a number. Write `relu.(x)` for an array or a symbol.
"""
relu(x::Real) = max(x, zero(x))

"""
    sigmoid(x)

`1 / (1 + exp(-x))` of a number. Write `sigmoid.(x)` for an array or a symbol.
"""
sigmoid(x::Real) = inv(1 + exp(-x))

relu(x::Element) = apply(relu, op"relu", identity, x)
sigmoid(x::Element) = apply(sigmoid, op"sigmoid", float, x)

const FLOAT_FUNCTIONS = (
    :sqrt => :sqrt,
    :cbrt => :cbrt,
    :exp => :exp,
    :expm1 => :expm1,
    :log => :log,
    :log2 => :log2,
    :log10 => :log10,
    :log1p => :log1p,
    :sin => :sin,
    :cos => :cos,
    :tan => :tan,
    :asin => :arcsin,
    :acos => :arccos,
    :atan => :arctan,
    :sinh => :sinh,
    :cosh => :cosh,
    :tanh => :tanh,
    :asinh => :arcsinh,
    :acosh => :arccosh,
    :atanh => :arctanh,
    :deg2rad => :radians,
    :rad2deg => :degrees,
    :inv => :reciprocal,
)
const EXACT_FUNCTIONS = (
    :abs => :absolute,
    :abs2 => :square,
    :sign => :sign,
    :floor => :floor,
    :ceil => :ceil,
    :trunc => :trunc,
    :round => :around,
)

numpy_operator(name::Symbol, suffix::String = "")::Operator = Operator("_npi_$name$suffix")

for (functions, widen) in (
        (FLOAT_FUNCTIONS, float),
        (EXACT_FUNCTIONS, identity),
        ((:- => :negative,), counting),
    )
    for (f, name) in functions
        @eval Base.$f(x::Element) = apply($f, $(numpy_operator(name)), $widen, x)
    end
end

for (f, name) in (:! => :logical_not, :isnan => :isnan, :isinf => :isinf, :isfinite => :isfinite)
    @eval Base.$f(x::Element) = condition(apply($f, $(numpy_operator(name)), identity, x))
end

# Julia's function, the operator, its mirror image, the rule for the type, and the last step.
for (f, name, mirrored, widen, finish) in (
        (:+, :add, :add, counting, identity),
        (:-, :subtract, :rsubtract, counting, identity),
        (:*, :multiply, :multiply, identity, identity),
        (:/, :true_divide, :rtrue_divide, float, identity),
        (:^, :power, :rpower, counting, identity),
        (:mod, :mod, :rmod, counting, identity),
        (:max, :maximum, :maximum, identity, identity),
        (:min, :minimum, :minimum, identity, identity),
        (:hypot, :hypot, :hypot, float, identity),
        (:atan, :arctan2, :rarctan2, float, identity),
        (:&, :bitwise_and, :bitwise_and, identity, identity),
        (:|, :bitwise_or, :bitwise_or, identity, identity),
        (:xor, :bitwise_xor, :bitwise_xor, identity, identity),
        (:(==), :equal, :equal, identity, condition),
        (:<, :less, :greater, identity, condition),
        (:<=, :less_equal, :greater_equal, identity, condition),
    )
    ops = (
        numpy_operator(name),
        numpy_operator(name, "_scalar"),
        numpy_operator(mirrored, "_scalar"),
    )
    @eval Base.$f(x::Element, y::Element) = $finish(apply($f, $ops, $widen, x, y))
end

# Julia does not promote for these.
for f in (:hypot, :&, :|, :xor)
    @eval Base.$f(x::Element, y::Real) = $f(x, Element(y))
    @eval Base.$f(x::Real, y::Element) = $f(Element(x), y)
end

for f in (:round, :floor, :ceil, :trunc)
    @eval function Base.$f(::Type{T}, x::Element) where {T <: Integer}
        x.value isa Real && return Element($f(T, x.value))
        return Element(note!(x.temporaries, converted(T, $f(x).value)), x.temporaries)
    end
end

Base.signbit(x::Element) = (x < 0) | (inv(x) < 0)
Base.:^(x::Element, power::Integer) = x^Element(power)
Base.clamp(x::Element, low::Real, high::Real) = min(max(x, low), high)
Base.float(x::Element) = x / 1

function Base.ifelse(test::Element, yes::Real, no::Real)
    values = Any[Element(yes).value, Element(no).value]
    test.value isa Real && return Element(ifelse(test.value, yes, no))
    mask, temporaries = test.value, test.temporaries
    if mask isa NDArray
        mask.eltype == Bool || throw(TypeError(:ifelse, Bool, zero(mask.eltype)))
        T = common_type(values)
        as_array(x) = x isa NDArray ?
            x :
            note!(temporaries, NDArray(convert(T, x); device = device(mask)))
        values = unified(Any[as_array(x) for x in values], identity, temporaries)
    end
    a, b = values
    result = if a isa Real && b isa Real
        op"_npi_where_scalar2"(mask; x = a * 1, y = b * 1)
    elseif a isa Real
        op"_npi_where_lscalar"(mask, b; scalar = a * 1)
    elseif b isa Real
        op"_npi_where_rscalar"(mask, a; scalar = b * 1)
    else
        op"_npi_where"(mask, a, b)
    end
    return Element(note!(temporaries, result), temporaries)
end
