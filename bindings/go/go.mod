module sennit/mxnet

go 1.19
