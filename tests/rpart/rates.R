# Fits rpart's Poisson tree to a table that rates.py wrote, and prints the result as JSON.
library(rpart)

table <- read.csv(commandArgs(trailingOnly = TRUE)[1], stringsAsFactors = TRUE)
fit <- rpart(cbind(time, count) ~ . - fold, table, method = "poisson", xval = table$fold)
result <- list(rates = unname(predict(fit)), cp_table = unname(fit$cptable))
cat(jsonlite::toJSON(result, digits = I(10)))
