# The weight after steps with the gradients 2 and -1, from 1.
function descend(optimizer)
    weight = NDArray([1.0])
    foreach(g -> update!(optimizer, (w = weight,), (w = NDArray([g]),)), (2.0, -1.0))
    return weight[]
end

@testset "steps" begin
    @test descend(SGD(; learning_rate = 0.1)) ≈ 1 - 0.2 + 0.1
    @test descend(SGD(; learning_rate = 0.1, momentum = 0.5)) ≈ 1 - 0.2 + (0.1 - 0.1)
    @test descend(SGD(; learning_rate = 0.1, clip = 0.5)) ≈ 1
    @test descend(SGD(; learning_rate = 0.1, weight_decay = 1)) ≈ 0.7 - 0.1 * (0.7 - 1)
    @test descend(RMSProp(; learning_rate = 0.1, rho = 0.5)) ≈ 1 - 0.2 / sqrt(2) + 0.1 / sqrt(1.5)
    @test descend(Adam(; learning_rate = 0.1, beta1 = 0.75, beta2 = 0.5)) ≈
        0.9 - 0.1 * (0.125 / 0.4375) / sqrt(1.5 / 0.75)
end

@testset "mistakes" begin
    x = Sennit.ones(2)
    @test_throws SennitError update!(SGD(), x, Sennit.ones(3))
    @test_throws DimensionMismatch update!(SGD(), [x, x], [x])
    @test_throws "clip must be positive" update!(SGD(; clip = 0), x, x)
end
