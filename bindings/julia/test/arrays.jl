@testset "values keep their size and type" begin
    for T in (
            Float32,
            Float64,
            Float16,
            UInt8,
            Int8,
            Int16,
            Int32,
            Int64,
            UInt16,
            UInt32,
            UInt64,
            Bool,
        )
        values = T[1, 0, 0]
        @test Array(NDArray(values))::Vector{T} == values
    end
    for values in (
            sample(2, 3, 4),
            sample(2, 3)',
            view(sample(4, 3), 2:3, :),
            1:3,
            trues(2),
            fill(2.5),
            zeros(2, 0),
        )
        @test agrees(NDArray(values), values)
    end
    @test NDArray(typemax(Int64))[] == typemax(Int64)
    @test Matrix{Float64}(NDArray([1 2])) == convert(Array, NDArray([1 2])) == [1 2]
    @test copyto!(zeros(2), NDArray([1, 2])) == [1, 2]
    @test copyto!(Sennit.zeros(2, 2), 1:4) == [1 3; 2 4]
    @test copyto!(Sennit.zeros(3), 1:2) == [1, 2, 0]
    @test_throws "Sennit has no arrays of ComplexF64" NDArray([1.0im])
end

@testset "Python's shape is the reverse" begin
    @test Ops.shape_array(Sennit.zeros(2, 3, 4)) == [4, 3, 2]
    @test agrees(Ops.sum(sample(2, 3); axis = -1), vec(sum(sample(2, 3); dims = 1)))
end

@testset "creation" begin
    @test agrees(Sennit.ones(2, 3), ones(Float32, 2, 3))
    @test agrees(Sennit.zeros(Int32, (2,)), zeros(Int32, 2))
    @test agrees(Sennit.zeros(0, 2), zeros(Float32, 0, 2))
    @test Sennit.fill(2^62 + 1, 2) == [2^62 + 1, 2^62 + 1]
    Sennit.seed!(3)
    x = Sennit.randn(Float64, 10_000)
    Sennit.seed!(3)
    @test x == Sennit.randn(Float64, 10_000)
    @test abs(mean(x)) < 0.05 && abs(std(x) - 1) < 0.05
    @test 0 <= minimum(Sennit.rand(100)) < 0.5 < maximum(Sennit.rand(100)) < 1
    @test_throws SennitError Sennit.zeros(-1)
end

@testset "shapes" begin
    a = sample(2, 3, 4)
    x = NDArray(a)
    @test agrees(reshape(x, :, 4), reshape(a, :, 4))
    @test agrees(permutedims(x, (2, 3, 1)), permutedims(a, (2, 3, 1)))
    @test agrees(dropdims(x[:, 2:2, :]; dims = 2), a[:, 2, :])
    @test agrees(x[:, :, 1]', a[:, :, 1]')
    @test agrees(NDArray([1, 2])', [1 2])
    @test agrees([x; x], [a; a])
    @test agrees([NDArray([1, 2]) NDArray([0.5, 1.5])], [1 0.5; 2 1.5])
    @test agrees(cat(x, x; dims = 4), cat(a, a; dims = 4))
    @test agrees([NDArray([1 2]) 3; [4 5] NDArray(6)], [1 2 3; 4 5 6])
    @test agrees(stack([x, 2x]), stack([a, 2a]))
    @test agrees(stack([x, 2x]; dims = 2), stack([a, 2a]; dims = 2))
    @test_throws DimensionMismatch reshape(x, 5, :)
    copies = (copy(x), deepcopy([x])[1])
    vec(x) .= 0
    @test x == zero(a) && copies[1] == copies[2] == a
end

@testset "printing" begin
    @test repr(MIME"text/plain"(), NDArray([1 2])) == "1×2 NDArray of Int64 on cpu(0):\n 1  2"
end

@testset "closing" begin
    x = Sennit.ones(2, 2)
    flat = vec(x)
    close(x)
    close(x)
    @test !isopen(x) && flat == ones(4) && repr(x) == "closed NDArray"
    for use in (Array, size, sum, copy, x -> x .+ 1, x -> x[1], Ops.relu, x -> x .= 1)
        @test_throws SennitError("the NDArray has been closed") use(x)
    end
    @test_throws "use Sennit.save" serialize(IOBuffer(), flat)
end

@testset "devices" begin
    @test_throws SennitError Array(Sennit.ones(1; device = gpu(99)))
    if Sennit.gpu_count() > 0
        x = NDArray(sample(2, 2); device = gpu())
        y = x * x .+ Float32[1, 2]
        @test device(y) == gpu() && agrees(y, sample(2, 2)^2 .+ [1, 2])
        @test device(NDArray(y; device = cpu())) == cpu()
        @test (Sennit.zeros(2, 2) .= x) == sample(2, 2)
        @test gradient(x -> sum(NDArray(x; device = gpu()) .* 2), Sennit.ones(1))[1] == [2]
    else
        @test_skip Sennit.gpu_count() > 0
    end
end
