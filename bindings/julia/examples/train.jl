# Trains a perceptron with one hidden layer on Fashion-MNIST, and exports it.
# Usage: julia train.jl DATA PREFIX
using Random, Sennit, Statistics

# One definition serves arrays, for training, and symbols, for the export.
model(p, x) = p.w2 * relu.(p.w1 * x .+ p.b1) .+ p.b2

function read_set(folder, name)
    pixels = read(joinpath(folder, "$name-images-idx3-ubyte"))[17:end]
    labels = read(joinpath(folder, "$name-labels-idx1-ubyte"))[9:end]
    return reshape(pixels, 784, :), labels
end

function train(folder, prefix)
    Random.seed!(1)
    Sennit.seed!(1)
    parameters = (
        w1 = Sennit.randn(128, 784) / sqrt(784),
        b1 = Sennit.zeros(128),
        w2 = Sennit.randn(10, 128) / sqrt(128),
        b2 = Sennit.zeros(10),
    )
    optimizer = Adam(; learning_rate = 0.002)

    images, labels = read_set(folder, "train")
    for _ in 1:2, batch in Iterators.partition(randperm(length(labels)), 200)
        x = NDArray(images[:, batch]) ./ 255.0f0
        y = Ops.one_hot(labels[batch]; depth = 10)
        gradients, = gradient(parameters) do p
            -sum(y .* logsoftmax(model(p, x))) / length(batch)
        end
        update!(optimizer, parameters, gradients)
    end

    images, labels = read_set(folder, "t10k")
    guesses = Ops.argmax(model(parameters, NDArray(images) ./ 255.0f0); axis = -1)
    println("Accuracy: ", mean(guesses .== labels)[])

    variables = NamedTuple(
        name => variable(name; size = size(x))
        for (name, x) in pairs(parameters)
    )
    save_checkpoint(prefix, model(variables, variable("data")), parameters)
end

train(ARGS...)
