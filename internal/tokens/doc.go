// Package tokens counts tokens. [Count] estimates with an embedded vocabulary, o200k (tokens.go).
// [Load] finds a model's own tokenizer.json (load.go), and a [Tokenizer] counts with it (tokenizer.go).
package tokens
