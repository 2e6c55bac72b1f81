# Runs the usual work while the package is precompiled, so that programs need not compile it.
function exercise(folder::String)
    model(p, x) = softmax(relu.(p.w * x .+ p.b) ./ 2 .- 1.0f0)
    parameters = (w = randn(2, 3), b = zeros(2))
    x = NDArray(Float32[1 2; 3 4; 5 6])
    gradients, = gradient(p -> -sum(abs2, logsoftmax(model(p, x))) / 2, parameters)
    foreach(optimizer -> update!(optimizer, parameters, gradients), (SGD(), Adam()))
    backward!(record(() -> sum(attach_grad!(x)' * x; dims = 1)))
    x .= ifelse.(grad(x) .> 0, x.^2, exp.(x))
    x[:, 1] .= x[:, [2]]
    x[1, 2] == sum(x)[]
    sprint(show, MIME"text/plain"(), x)

    node = model(
        (w = variable("w"; size = (2, 3)), b = variable("b"; size = (2,))),
        variable("data"),
    )
    executor = Executor(node, "data" => x; gradients = ["w"])
    forward!(executor, "data" => Array(x); training = true)
    backward!(executor)

    prefix = joinpath(folder, "model")
    save_checkpoint(prefix, node, parameters)
    load_checkpoint(prefix)
    predictor = Predictor(checkpoint_paths(prefix, 0)..., "data" => (3, 2))
    return predict!(predict(predictor, Array(x)), predictor, Array(x))
end

if Base.generating_output() && has_library()
    mktempdir(exercise)
    @atomic LEDGER.taken = 0
    NODE_COUNT[] = 0
end
