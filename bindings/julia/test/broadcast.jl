# Julia's own result, without compiling a loop for each function.
function expected(@nospecialize(f), @nospecialize(vectors...))
    results = Any[
        f(Any[x isa Vector ? x[i] : x for x in vectors]...)
        for i in 1:maximum(length, vectors)
    ]
    return collect(typeof(results[1]), results)
end

function dotted(@nospecialize(f), @nospecialize(args...))
    return Base.materialize(Base.broadcasted(Sennit.OperatorStyle(), f, args...))
end

@testset "functions of one argument" begin
    a = Float32[0.1, 0.5, 0.9]
    for f in (
            sqrt,
            cbrt,
            exp,
            expm1,
            log,
            log2,
            log10,
            log1p,
            sin,
            cos,
            tan,
            asin,
            acos,
            atan,
            sinh,
            cosh,
            tanh,
            asinh,
            atanh,
            deg2rad,
            rad2deg,
            inv,
            sigmoid,
        )
        @test agrees(dotted(f, NDArray(a)), expected(f, a))
    end
    b = Float32[-2.5, -0.5, 0, 0.5, 1.5, 2.5, Inf, NaN]
    for f in (-, abs, abs2, sign, floor, ceil, trunc, round, relu, isnan, isinf, isfinite, iszero)
        @test agrees(dotted(f, NDArray(b)), expected(f, b))
    end
    @test agrees(acosh.(NDArray([2.0])), [acosh(2.0)])
end

@testset "functions of two arguments" begin
    a, b = Float32[0.5, 2, 3], Float32[-1.5, 2, 4]
    for f in (+, -, *, /, ^, mod, max, min, hypot, atan, ==, !=, <, <=, >, >=)
        @test agrees(dotted(f, NDArray(a), NDArray(b)), expected(f, a, b))
        @test agrees(dotted(f, NDArray(a), 2.0f0), expected(f, a, 2.0f0))
        @test agrees(dotted(f, 2.0f0, NDArray(b)), expected(f, 2.0f0, b))
    end
end

@testset "types" begin
    bytes, flags = NDArray(UInt8[200, 100]), NDArray([true, false])
    @test agrees(bytes .+ 100, [300, 200])
    @test agrees(bytes ./ 200.0f0, Float32[1, 0.5])
    @test agrees(bytes .* 0.5, [100.0, 50.0])
    @test agrees(sqrt.(NDArray([4])), [2.0])
    @test agrees(flags .+ flags, [2, 0])
    @test agrees(xor.(.!flags, flags .& true) .| false, [true, true])
    @test NDArray([1]) .+ 2^62 == [2^62 + 1]
    @test agrees(Sennit.ones(1) .* 0.5 .* π, Float32[π / 2])
    @test agrees(π .* Sennit.ones(1) .+ [1.0], [π + 1])
    @test agrees(Float64.(bytes), [200.0, 100.0])
    @test agrees(Int8.(NDArray([2.0])), Int8[2])
    @test agrees(floor.(Int8, NDArray([-1.5])), Int8[-2])
    @test agrees(signbit.(NDArray([-0.0, 0.0, -Inf])), [true, false, true])
    @test_throws InexactError Int8.(bytes)
    @test_throws InexactError bytes .= 0.5
end

@testset "sizes" begin
    a, b = sample(2, 3), Float32[1, 2]
    x = NDArray(a)
    @test agrees(x .+ NDArray(b), a .+ b)
    @test agrees(NDArray(b) .* x[1:1, :] .+ 2 .* b, b .* a[1:1, :] .+ 2 .* b)
    @test agrees(Sennit.zeros(0, 3) .+ 1, zeros(Float32, 0, 3))
    @test_throws DimensionMismatch x .+ Sennit.ones(3)
end

@testset "a user's functions" begin
    a = sample(2, 3)
    x = NDArray(a)
    swish(v::Real) = v * sigmoid(v) + v^2 / 2 - v^-1
    @test agrees(swish.(x), swish.(a))
    @test agrees(clamp.(x, -0.2, 0.3), clamp.(a, -0.2f0, 0.3f0))
    @test agrees(ifelse.(x .> 0, x, -Inf) .< 0, a .< 0)
    @test agrees(ifelse.(x .> 0, 1, 2), ifelse.(a .> 0, 1, 2))
    @test agrees(((u, _) -> u).(x[:, 1], x), [a[:, 1] a[:, 1] a[:, 1]])
    @test agrees(map(_ -> 1, x), ones(Int, 2, 3))
    @test identity.(x) !== x && isopen(x)
    @test_throws "use ifelse" (v -> v > 0 ? v : 0).(x)
    @test_throws "Sennit.rand" x .* (rand.() .> 0.5)
    @test_throws "without a dot" Ops.relu.(x)
end

@testset "assignment" begin
    w, x, b, y = NDArray(sample(2, 3)),
        NDArray(sample(3, 4)),
        NDArray(sample(2)),
        Sennit.zeros(2, 4)
    shared = vec(y)
    y .= relu.(w * x .+ b)
    @test agrees(shared, vec(relu.(sample(2, 3) * sample(3, 4) .+ sample(2))))
    y .= [1, 2]
    y .*= y
    @test y == [1 1 1 1; 4 4 4 4]
    @test (zeros(2, 4) .= y .+ 1) == [2 2 2 2; 5 5 5 5]
    y .= rand.()
    @test allunique(Array(y))
    @test_throws DimensionMismatch b .= y
end
