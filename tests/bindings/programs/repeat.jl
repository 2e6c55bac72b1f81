# Repeats the work that each line of its input names, and prints the seconds that took.
# Usage: julia repeat.jl SYMBOL PARAMS N C H W
using Sennit

function operate()
    x = NDArray(Float32[1 2 3; 4 5 6])
    dx, = gradient(x -> sum(relu, x .* x .- 2), x)
    Array(dx) == [0 4 6; 8 10 12] || error("the gradient is wrong")
    try
        Ops.dot(x, x)
    catch failure
        failure isa SennitError && return
    end
    error("the product of unfit shapes did not fail as it should")
end

function serve(predictor, input)
    output = predict(predictor, input)
    for line in eachline()
        task, count = split(line)
        seconds = @elapsed for _ in 1:parse(Int, count)
            task == "predict" ? predict!(output, predictor, input) : operate()
        end
        println(seconds)
        flush(stdout)
    end
end

dims = Tuple(reverse(parse.(Int, ARGS[3:end])))
input = reshape(Float32[i % 17 / 17 for i in 0:(prod(dims) - 1)], dims)
serve(Predictor(ARGS[1], ARGS[2], "data" => dims), input)
