function numeric_gradient(@nospecialize(f), a::Array{Float64})
    return map(eachindex(a)) do i
        step = zero(a)
        step[i] = 1.0e-6
        (f(NDArray(a + step))[] - f(NDArray(a - step))[]) / 2.0e-6
    end
end

@testset "against finite differences" begin
    a = Float64.(sample(2, 3))
    for f in Any[
            x -> sum(relu.(x * x' .+ x[:, 1]).^2),
            x -> norm(x[[2, 2], 3:-1:2]) / std(x),
            x -> maximum(softmax([x; 2x]) .* ifelse.(x[1:1, :] .> 0, x[2:2, :], 1)),
            x -> sum((similar(x) .= tanh.(x)) .* x),
            x -> sum((similar(x) .= x[:, 2]) .* x),
            x -> sum(setindex!(Sennit.ones(Float64, 2, 3), x[:, 1], :, 2) .* x),
            x -> sum(copy(x) .* Sennit.ones(2)),
        ]
        @test vec(gradient(f, NDArray(a))[1]) ≈ numeric_gradient(f, a) rtol = 1.0e-6
    end
end

@testset "structures" begin
    x = NDArray([1.0, 2.0])
    result = withgradient((w = x,), Dict("b" => x), [x]) do p, q, r
        sum(p.w .+ 2 .* q["b"] .+ 3 .* r[1])
    end
    @test result.val == 18
    @test result.grad[1].w == [1, 1] && result.grad[2]["b"] == [2, 2] && result.grad[3][1] == [3, 3]
    @test isnothing(grad(x))
end

@testset "second derivatives" begin
    x = NDArray([1.0, 2.0])
    @test gradient(x -> sum(gradient(y -> sum(y.^3), x)[1]), x)[1] ≈ [6, 12]
    @test gradient(x -> sum(x .* gradient(y -> sum(x .* y), x)[1]), x)[1] ≈ [2, 4]
end

@testset "record and backward!" begin
    x, y = attach_grad!(NDArray([1.0, 2.0]); accumulate = true), Sennit.zeros(Float64, 2)
    for _ in 1:2
        record(() -> y .= x .* x .+ Sennit.detach(x) .+ pause(() -> 5x))
        backward!(y, [1, 10])
    end
    @test grad(x) == [4, 80]
    z = record(() -> x .* x)
    backward!(z; retain_graph = true)
    backward!(z)
    @test_throws SennitError backward!(z)
end

@testset "modes" begin
    dropped() = Ops.Dropout(Sennit.ones(100); p = 0.5) != ones(100)
    @test record(dropped) && pause(dropped; training = true)
    @test !dropped() && !record(dropped; training = false)
    @test_throws ErrorException record(error)
    @test !Sennit.isrecording() && !Sennit.istraining()
end

@testset "no gradient is lost silently" begin
    x = Sennit.ones(2)
    @test_throws "have no gradient" gradient(x -> sum(x) * x[1], x)
    @test_throws "have no gradient" gradient(x -> sum(x) * first(x), x)
    @test_throws "in place" gradient(x -> sum(x .*= 2), x)
    @test_throws SennitError gradient(x -> sum(x) + sum(setindex!(Sennit.ones(2, 2), x, [1, 4])), x)
    @test_throws "one element" gradient(x -> 2x, x)
    @test_throws "has no gradient" gradient(sum, NDArray([1]))
end
