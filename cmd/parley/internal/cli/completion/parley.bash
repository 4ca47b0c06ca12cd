# Completion for parley in bash. Load it with: eval "$(parley completion bash)"
_parley() {
	local words=() word line i
	# Bash splits --flag=value at the "=", and payload:FILE at the ":".
	for ((i = 1; i <= COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if [[ $word == = || $word == : && ${COMP_WORDS[i - 1]} == payload ]]; then
			[[ $word == = ]] || words=("${words[@]:0:${#words[@]}-1}")
			((i < COMP_CWORD)) || words+=("")
		else
			words+=("$word")
		fi
	done
	COMPREPLY=()
	while IFS= read -r line; do
		[[ $line != :files ]] || return 0 # "-o default" takes over
		COMPREPLY+=("${line%%$'\t'*}")
	done < <("${1/#\~/$HOME}" __complete -- "${words[@]}" 2>/dev/null)
	compopt +o default 2>/dev/null # bash 3 has none, and offers files for any value
	return 0
}
complete -o default -F _parley parley
