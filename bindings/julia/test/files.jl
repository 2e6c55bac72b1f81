folder = mktempdir()
prefix = joinpath(folder, "model")
paths = ("$prefix-symbol.json", "$prefix-0003.params")

@testset "arrays" begin
    path = joinpath(folder, "arrays.params")
    arrays = Dict("a" => sample(2, 3), "é" => [1, 2], "number" => fill(1.5), "empty" => zeros(2, 0))
    Sennit.save(path, arrays)
    loaded = Sennit.load(path)
    @test all(agrees(loaded[name], x) for (name, x) in arrays)
    Sennit.save(path, [NDArray([1]), NDArray([2])])
    @test Sennit.load(path) == [[1], [2]]
    @test_throws "absent" Sennit.load(joinpath(folder, "absent"))
    @test_throws SennitError Sennit.load(SymbolicNode, path)
end

w = sample(3, 2)
dense = Ops.FullyConnected(
    variable("data"),
    variable("w");
    num_hidden = 2,
    no_bias = true,
    name = "fc",
)

@testset "checkpoints" begin
    net = Ops.BatchNorm(dense; name = "bn", eps = 0)
    parameters = (; w, bn_gamma = ones(Float32, 2), bn_beta = zeros(
        Float32,
        2,
    ), bn_moving_mean = ones(Float32, 2), bn_moving_var = ones(Float32, 2))
    save_checkpoint(prefix, net, parameters; epoch = 3)
    @test issubset(["arg:w", "aux:bn_moving_var"], keys(Sennit.load(paths[2])))
    node, arrays = load_checkpoint(prefix; epoch = 3)
    @test only(forward!(Executor(node, "data" => sample(3, 4), arrays...))) ≈ w' * sample(3, 4) .- 1
    @test_throws "no input named 'v'" save_checkpoint(prefix, net, (; v = w))
end

@testset "predictors" begin
    x = sample(3, 4)
    predictor = Predictor(paths..., "data" => (3, 4))
    @test predict(predictor, x)::Matrix{Float32} ≈ w' * x .- 1
    @test predict!(zeros(Float32, 2, 4), predictor, Float64.(x)) == predict(predictor, x)
    @test predict(reshape(predictor, "data" => (3, 1)), view(x, :, 2:2)) ≈ w' * x[:, 2:2] .- 1
    both = predict(Predictor(paths..., "data" => (3, 4); outputs = ["fc", "bn"]), x)
    @test both[1] ≈ both[2] .+ 1
    @test all(
        fetch,
        [
            Threads.@spawn(all(predict(predictor, i * x) ≈ i * w' * x .- 1 for _ in 1:50))
            for i in 1:6
        ],
    )

    @test_throws "has the size (3, 4), not (4, 3)" predict(predictor, x')
    @test_throws DimensionMismatch predict!(zeros(Float32, 4, 2), predictor, x)
    @test_throws "cannot hold these integers" predict(predictor, fill(2^24 + 1, 3, 4))
    @test_throws SennitError Predictor(paths..., "data" => (5, 4))
    other = copy(predictor)
    close(predictor)
    @test_throws "the Predictor has been closed" predict(predictor, x)
    @test predict(other, x) ≈ w' * x .- 1
end

@testset "no array hides behind another's name" begin
    path = tempname()
    Sennit.save_arrays(path, [[1], [2]], ["a", "a"])
    @test_throws "one name" Sennit.load(path)
end
