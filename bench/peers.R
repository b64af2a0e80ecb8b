# Usage: Rscript peers.R PACKAGE ADAPTER FILE ROWS. Prints the seconds taken, then the answer.
# FILE holds [X y] as doubles, by columns. An adapter returns the SSEs of the models that it
# chose, for one model its columns from 0, the lasso's slopes, or an average's probabilities, means
# and SDs. Numbers after its name, in the same argument, are passed to it.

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
  average = function(x, y) {
    fit <- bms(cbind(y, x), mcmc = "enumerate", g = "UIP", mprior = "uniform", user.int = FALSE, nmodel = 10)
    estimates.bma(fit, order.by.pip = FALSE)[, 1:3]
  },
  leaps = function(x, y) regsubsets(x, y, nvmax = ncol(x), really.big = TRUE)$ress[-1],
  forward = function(x, y) whole_path(x, y, "forward"),
  backward = function(x, y) whole_path(x, y, "backward"),
  lasso = function(x, y, threshold, top, bottom, count) {
    alphas <- top * (bottom / top)^seq(0, 1, length.out = count)
    fit <- glmnet(x, y, lambda = alphas, thresh = threshold, standardize = FALSE, maxit = 1e9)
    fit$beta
  },
  step = function(x, y) {
    step(lm(y ~ ., data.frame(x, y)), direction = "backward", trace = 0)$anova$"Resid. Dev"
  }
)

arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(arguments[1], character.only = TRUE))
words <- strsplit(arguments[2], " ")[[1]]
adapter <- function(x, y) do.call(adapters[[words[1]]], c(list(x, y), as.numeric(words[-1])))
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
cat(sprintf("%.17g", c(min(times), as.vector(answer))))
