# shellcheck shell=bash
# Puts the user's configuration into an image. Source it after debian.sh.

# add_file SOURCE TARGET
add_file() {
	[[ ! -e $2 ]] || cmp -s "$1" "$2" || fail "$1 and another file would both be /etc/crocoedge/${2#*/etc/crocoedge/}; rename one"
	install -D -m 640 "$1" "$2"
}

# add_with_named_files SOURCE TARGET ROOT also adds the files beside SOURCE that it names in quotes.
add_with_named_files() {
	local from=${1%/*} name match matches
	[[ $1 == */* ]] || from=.
	[[ -f $1 && -r $1 ]] || fail "cannot read the file $1"
	add_file "$1" "$2"
	while IFS= read -r name; do
		name=${name:1:-1}
		name=${name#/etc/crocoedge/}
		if [[ $name == /* || /$name == */../* ]]; then
			[[ $name =~ ^/(sys|proc|dev|run|data|bin|sbin|usr/s?bin)/ || $name == /* && -e $3$name ]] ||
				! (cd "$from" && [[ -f $name ]]) || fail "$1 names $name, which the image would lack; put it beside ${1##*/}"
			continue
		fi
		# A lone * is more likely SQL's than a pattern.
		[[ $name == *[[:alnum:]]* ]] || continue
		mapfile -t matches < <(cd "$from" && compgen -G "$name")
		for match in "${matches[@]}"; do
			if [[ ! -f $from/$match || $from/$match -ef $1 ]]; then
				continue
			elif [[ ${match,,} == *.sql && ! -e ${2%/*}/$match ]]; then
				add_with_named_files "$from/$match" "${2%/*}/$match" "$3"
			else
				add_file "$from/$match" "${2%/*}/$match"
			fi
		done
	done < <(tr -d '\0' <"$1" | grep -avE '^[[:space:]]*(#|--)' | LC_ALL=C grep -aoE "\"[^\"]+\"|'[^']+'")
}

# add_configuration ROOT CONFIG SQL... and appends to the agent's environment.
add_configuration() {
	local etc=$1/etc/crocoedge config=$2 file list=
	mkdir -p "$etc"
	if [[ -d $config ]]; then
		[[ -f $config/crocoedge.toml ]] || fail "the folder $config has no crocoedge.toml"
		cp -RL "$config/." "$etc"
	else
		add_with_named_files "$config" "$etc/crocoedge.toml" "$1"
		for file in "$(dirname "$config")"/boards/*.toml; do
			[[ ! -f $file ]] || add_file "$file" "$etc/boards/${file##*/}"
		done
	fi
	for file in "${@:3}"; do
		[[ ${file##*/} != *[\"\'\\]* ]] || fail "$file has a quote or a backslash in its name; rename it"
		add_with_named_files "$file" "$etc/${file##*/}" "$1"
		list+="${list:+, }\"/etc/crocoedge/${file##*/}\""
	done
	[[ -z $list ]] || echo "export CROCOEDGE_SQL='[$list]'" >>"$1/etc/profile"
	chmod -R u=rwX,g=rX,o= "$etc"
}

# check_configuration ROOT SCRATCH PROGRAM runs `check` on a copy whose paths lead into that copy.
check_configuration() {
	local copy=$2/crocoedge sql
	cp -R "$1/etc/crocoedge" "$copy"
	sed -i "s|\([\"']\)/etc/crocoedge/|\1$copy/|g" "$copy/crocoedge.toml"
	sql=$(sed -n "s|^export CROCOEDGE_SQL='\(.*\)'$|\1|p" "$1/etc/profile")
	env -i "CROCOEDGE_SQL=${sql//\/etc\/crocoedge/$copy}" "$3" check --config "$copy/crocoedge.toml" --data "$2/store" 2>&1 |
		sed "s|$copy/||g" >&2 || fail "the configuration is invalid, so no image was written"
}
