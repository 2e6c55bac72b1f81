# Runs lintr on the files and folders that are named, and fails if it finds anything.

linters <- lintr::linters_with_defaults(
  line_length_linter = lintr::line_length_linter(100),
  # The package's names are MXNet's, such as mx.symbol.FullyConnected.
  object_name_linter = NULL,
  object_length_linter = NULL,
  # It cannot see the package's other files. R CMD check does the same job.
  object_usage_linter = NULL
)

paths <- commandArgs(trailingOnly = TRUE)
files <- c(paths[!dir.exists(paths)], dir(paths, "[.]R$", full.names = TRUE, recursive = TRUE))
lints <- unlist(lapply(files, lintr::lint, linters = linters), recursive = FALSE)
invisible(lapply(lints, print))
quit(status = as.integer(length(lints) > 0))
