@testset "graphs" begin
    hidden = Ops.FullyConnected(variable(:data); num_hidden = 4, name = "fc")
    net = Ops.BatchNorm(hidden; beta = variable("shift"), name = "bn")
    @test Sennit.arguments(net) == ["data", "fc_weight", "fc_bias", "bn_gamma", "shift"]
    @test Sennit.states(net) == ["bn_moving_mean", "bn_moving_var"]
    @test Sennit.outputs(Sennit.internals(net)["fc_output"]) == ["fc_output"]
    @test length(collect(Sennit.group(hidden, net))) == 2
    @test Sennit.json(parse(SymbolicNode, Sennit.json(net))) == Sennit.json(net)
    @test Sennit.outputs(Ops.relu(hidden)) != Sennit.outputs(Ops.relu(hidden))
    sizes = Sennit.infer_sizes(net, "data" => (3, 5))
    @test sizes.arguments["fc_weight"] == (3, 4) && sizes.outputs == [(4, 5)]
    @test_throws "fc_weight" Sennit.infer_sizes(net)
    @test_throws BoundsError net[2]
    @test_throws KeyError net["none"]
    @test_throws "make it a variable" hidden .+ Sennit.ones(4)
    close(net)
    @test_throws "closed" Sennit.arguments(net)
end

@testset "symbols compute what arrays do" begin
    a = NDArray(sample(2, 3))
    for f in Any[
            x -> relu.(x * x' .- 0.1) + 2 * (x * x') / 3,
            x -> (x .> 0) .+ (x .< 0.2) .+ ifelse.(x .> 0, x, 2) .* ifelse.(.!(x .> 0), true, 0.5),
            x -> softmax(reshape([x; -x], :, 2); dims = 2) ./ sum(abs2, x),
            x -> x * vec(mean(x; dims = 1)),
            x -> sum(x),
        ]
        @test only(forward!(Executor(f(variable("x")), "x" => a))) ≈ f(a)
    end
    @test only(forward!(Executor(Ops.ones(SymbolicNode; shape = (2,))))) == [1, 1]
end

@testset "executors" begin
    net = Ops.FullyConnected(variable("data"); num_hidden = 1, name = "fc")
    weight = NDArray([1.0; 2.0;;])
    executor = Executor(net, "data" => (2, 3), "fc_weight" => weight; gradients = ["fc_weight"])
    @test eltype(executor.arguments["fc_bias"]) == Float64
    executor.arguments["fc_bias"] .= 10
    weight .*= 2
    @test only(forward!(executor, "data" => [1 2 3; 4 5 6]; training = true)) == [28 34 40]
    backward!(executor)
    @test executor.gradients["fc_weight"] == [6; 15;;]
    forward!(executor; training = true)
    backward!(executor, NDArray([1.0 0 0]))
    update!(SGD(; learning_rate = 1), executor.arguments, executor.gradients)
    @test weight == [1; 0;;]
    @test_throws DimensionMismatch forward!(executor, "data" => ones(2))
    @test_throws "no argument named w" Executor(net, "data" => (2, 3); gradients = ["w"])
    @test_throws SennitError Executor(net, "dada" => (2, 3))
    close(executor)
    @test_throws "closed" forward!(executor)
end
