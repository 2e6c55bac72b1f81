@testset "products" begin
    a, b, v = sample(2, 3), sample(3, 4), sample(3)
    A, B, V = NDArray.((a, b, v))
    @test agrees(A * B, a * b)
    @test agrees(A * V, a * v)
    @test agrees(V' * B, v' * b)
    @test agrees(V * V', v * v')
    @test agrees(a * B, a * b)
    @test agrees(NDArray([1 2]) * [0.5, 1], [2.5])
    @test agrees(dot(V, V), dot(v, v))
    @test agrees(2A - A / 2 + -A, a / 2)
    @test_throws DimensionMismatch B * A
    @test_throws DimensionMismatch A + B
    @test_throws "need .+" A + 1
    @test_throws "use exp.(x)" exp(A)
end

@testset "reductions" begin
    a = sample(2, 3, 4)
    x = NDArray(a)
    for f in (sum, prod, maximum, minimum, mean, var, std)
        @test agrees(f(x), f(a))
        @test agrees(f(x; dims = (1, 3)), f(a; dims = (1, 3)))
    end
    @test agrees(sum(x; dims = 4), a)
    @test agrees(sum(abs2, x; dims = 2), sum(abs2.(a); dims = 2))
    @test agrees(cumsum(x; dims = 2), cumsum(a; dims = 2))
    @test agrees(sum(NDArray(UInt8[200, 100])), UInt64(300))
    @test agrees(mean(NDArray([true, false])), 0.5)
    @test agrees(sum(Sennit.zeros(0)), 0.0f0)
    @test argmax(x) == argmax(a) && any(x .> 0) && !all(x .> 0) && count(x .> 0) == count(>(0), a)
    @test agrees(softmax(x; dims = 2), exp.(a) ./ sum(exp.(a); dims = 2))
    @test agrees(logsoftmax(x), log.(Array(softmax(x))))
    for p in (0, 1, 2, 3, Inf)
        @test agrees(norm(x, p), norm(a, p))
    end
    @test_throws ArgumentError sum(x; dims = 0)
end

@testset "an array without dimensions is a number" begin
    total = sum(NDArray([1.0, 3.0]))
    @test total == 4 && total > 3 && total ≈ 4 && sqrt(total)^3 / total + 1 == 3
end
