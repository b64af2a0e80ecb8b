# Usage: Rscript peers.R PACKAGE ADAPTER FILE ROWS. Prints the seconds taken, then the answer.
# FILE holds [X y] as doubles, by columns. An adapter returns the SSEs of the models that it
# chose, or for one model its columns, from 0.

sse_by_size <- function(fit) na.omit(fit$submodel$RSS)
whole_path <- function(x, y, method) {
  regsubsets(x, y, nvmax = ncol(x), method = method, really.big = TRUE)$ress
}

adapters <- list(
  unpruned = function(x, y) sse_by_size(lmSubsets_fit(cbind(1, x), y, include = 1, .algo = "dca")),
  every_size = function(x, y) sse_by_size(lmSubsets_fit(cbind(1, x), y, include = 1)),
  best_sbc = function(x, y) {
    which(unlist(lmSelect_fit(cbind(1, x), y, include = 1, penalty = "BIC")$subset)[-1]) - 1
  },
  leaps = function(x, y) regsubsets(x, y, nvmax = ncol(x), really.big = TRUE)$ress[-1],
  forward = function(x, y) whole_path(x, y, "forward"),
  backward = function(x, y) whole_path(x, y, "backward"),
  step = function(x, y) {
    step(lm(y ~ ., data.frame(x, y)), direction = "backward", trace = 0)$anova$"Resid. Dev"
  }
)

arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(arguments[1], character.only = TRUE))
adapter <- adapters[[arguments[2]]]
values <- readBin(arguments[3], "double", file.size(arguments[3]) / 8)
data <- matrix(values, nrow = as.integer(arguments[4]))
x <- data[, -ncol(data)]
y <- data[, ncol(data)]
colnames(x) <- paste0("x", seq_len(ncol(x)))

times <- c()
while (length(times) < 5 && sum(times) < 2) {
  start <- Sys.time()
  answer <- adapter(x, y)
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
cat(sprintf("%.17g", c(min(times), answer)))
