@testset "inputs" begin
    x, w, b = sample(3, 4), sample(3, 2), sample(2)
    @test agrees(Ops.FullyConnected(NDArray(x), w, b; num_hidden = 2), w' * x .+ b)
    @test agrees(Ops.FullyConnected(; bias = b, data = x, weight = w, num_hidden = 2), w' * x .+ b)
    @test agrees(Ops.FullyConnected(x, w, nothing; num_hidden = 2, no_bias = true), w' * x)
    @test agrees(Ops.add_n(b, b, b), 3b)
    @test_throws "data is given twice" Ops.relu(x; data = x)
    @test_throws "not a Int64" Ops.relu(1)
end

@testset "an input is never taken for another" begin
    x = ones(Float32, 1, 1)
    @test_throws "bias" Ops.FullyConnected(x; bias = x, num_hidden = 1, no_bias = true)
    @test_throws "is `nothing`" Ops.add_n(x, nothing, x)
    loss(; options...) = Ops.ctc_loss(zeros(Float32, 2, 1, 2), x, nothing, [1.0f0]; options...)
    @test agrees(loss(; use_label_lengths = true), [-log(0.75f0)])
    @test_throws "label_lengths" loss(; use_data_lengths = true)
end

@testset "settings" begin
    @test Ops.slice(NDArray([1, 2, 3]); var"begin" = (1,), var"end" = [nothing]) == [2, 3]
    @test agrees(Ops.Activation(Float32[-1, 1]; act_type = :relu), Float32[0, 1])
    @test agrees(Ops.zeros(; shape = (3, 2), dtype = Int8, ctx = cpu()), zeros(Int8, 2, 3))
    @test Ops.clip([-2.0, 2.0]; a_min = -Inf, a_max = 1 // 4) == [-2, 0.25]
    @test_throws "colour" Ops.relu([1.0]; colour = 1)
    @test_throws "`name` is for symbols" Ops.relu([1.0]; name = "a")
end

@testset "results" begin
    @test Ops.split([1, 2]; num_outputs = 2, axis = 0) == [NDArray([1]), NDArray([2])]
    out = Sennit.zeros(2)
    @test Ops.relu(Float32[-1, 1]; out) === out && out == [0, 1]
    @test Sennit.Operator("_npi_add")([1], [2]) == [3]
    @test Ops.cast_storage([0.0 1; 0 0]; stype = "csr") == [0 1; 0 0]
end

@testset "errors" begin
    @test_throws r"^SennitError: dot: " Ops.dot(sample(2, 3), sample(2, 3))
    late = Ops.take([1.0], [5]; mode = "raise")
    @test_throws SennitError Array(late)
end

@testset "docstrings" begin
    doc = Docs.meta(Ops)[Docs.Binding(Ops, :Convolution)].docs[Union{}]
    @test occursin("- `num_filter`: ", join(doc.text))
    @test length(names(Ops)) > 600
end
