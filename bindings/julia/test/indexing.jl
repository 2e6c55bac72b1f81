@testset "as Julia's arrays" begin
    a = sample(3, 4, 2)
    for indices in Any[
            (2, :, :),
            (2:3, 4:-2:1, 1),
            (3:-1:1, 1, 1),
            ([3, 1], :, [2]),
            ([true, false, true], 2:3, 1),
            (:,),
            (5:7,),
            ([1 2; 7 9],),
            (a .> 0,),
            (1:0, :, :),
            (CartesianIndex(2, 3), :),
            ([CartesianIndex(1, 2)], :),
            (:, :, :, 1),
        ]
        x, changed = NDArray(a), copy(a)
        @test agrees(x[indices...], a[indices...])
        x[indices...] = changed[indices...] = 2 * a[indices...]
        @test x == changed
    end
end

@testset "single elements, masks and dotted assignment" begin
    x = NDArray([1 2 3; 4 5 6])
    @test x[2, 1] === x[2] === 4 && x[end] == x[end, end] == 6 && x[begin] == 1
    @test x[x .> 4] == [5, 6] && x[1, NDArray([3, 1])] == [3, 1]
    @test [v for v in x] == [1, 4, 2, 5, 3, 6]
    x[1, 1] = 0
    x[:, 2] .+= 10
    x[x .== 6] .= -1
    x[:, :] .= x[:, :] .* 2
    @test x == [0 24 6; 8 30 -2]
end

@testset "mistakes" begin
    x = Sennit.zeros(2, 3)
    for indices in Any[(0, 1), (3, 1), (7,), (:, 2:4), (:, [4]), ([true],), ()]
        @test_throws BoundsError x[indices...]
    end
    @test_throws DimensionMismatch x[:, 1] = [1, 2, 3]
    @test_throws "use .=" x[:, 1] = 0
end
