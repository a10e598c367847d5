#!/bin/bash
# What the fetch- programs share: a folder in the cache that is filled once, and an apt with
# a private state, which needs no privilege and changes nothing outside.

# begin_entry NAME: if the cache has it, prints its folder and exits. Else makes $work, and in it the
# folder $out for finish_entry to move into the cache.
begin_entry() {
	local cache=${BPFGRAPH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/bpfgraph}

	dest=$cache/$1 work=$cache/$1.partial out=$cache/$1.partial/out
	mkdir -p "$cache"
	exec 9>"$dest.lock"
	flock 9
	if [[ -d $dest ]]; then
		echo "$dest"
		exit
	fi
	rm -rf "$work"
	trap 'rm -rf "$work"' EXIT
	mkdir -p "$work"/{lists/partial,archives/partial} "$out"
}

finish_entry() {
	mv "$out" "$dest"
	echo "$dest"
}

# The address that this machine's apt uses for a suite.
mirror_of() {
	# shellcheck disable=SC2016 # apt expands these
	apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
		awk -v suite="$1" '$1 == suite && !found++ { print $2 }'
}

# use_suites DEBIAN_ARCH SUITE...: sets the array `private` to the options for apt-get and apt-cache.
use_suites() {
	local main mirror suite

	main=$(mirror_of bookworm)
	if [[ -z $main ]]; then
		echo "$0: apt has no source for Debian 12 (bookworm); add one" >&2
		exit 1
	fi
	for suite in "${@:2}"; do
		mirror=$main
		if [[ $suite == *-security ]]; then
			# Where apt has no such source, mirrors keep it beside the main archive.
			mirror=$(mirror_of "$suite")
			mirror=${mirror:-${main%/}-security}
		fi
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
	done >"$work/sources.list"

	private=(-qq -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=-
		-o "Dir::State::Lists=$work/lists" -o Dir::State::Status=/dev/null -o "Dir::Cache=$work"
		-o "APT::Architecture=$1" -o "APT::Architectures=$1" -o Debug::NoLocking=true
		-o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none -o Acquire::Retries=3)
	apt-get "${private[@]}" update >&2
}

# use_suites_of_series DEBIAN_ARCH SERIES: those that have that kernel.
use_suites_of_series() {
	case $2 in
	6.1 | 6.12) use_suites "$1" bookworm bookworm-security ;;
	*) use_suites "$1" trixie-backports ;;
	esac
}

# unpack_archives FOLDER: unpacks there, and deletes, the packages in $work/archives.
unpack_archives() {
	local deb

	mkdir -p "$1"
	for deb in "$work"/archives/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x -C "$1" --keep-directory-symlink --no-same-owner
		rm "$deb"
	done
}
