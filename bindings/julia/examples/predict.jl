# Runs an exported model on a file of raw float32 values.
# Usage: julia predict.jl SYMBOL PARAMS INPUT OUTPUT N C H W
using Sennit

symbol, params, input, output = ARGS[1:4]
dims = Tuple(reverse(parse.(Int, ARGS[5:end]))) # Python's N C H W is (W, H, C, N) here.

predictor = Predictor(symbol, params, "data" => dims)
images = read!(input, Array{Float32}(undef, dims))
write(output, predict(predictor, images))
