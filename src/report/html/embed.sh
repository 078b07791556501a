#!/bin/sh
# Usage: embed.sh NAME FILE...
# Prints a C file that holds the files, one after another, as the text NAME. It is written as an
# array, because C promises strings of only 4095 characters.
set -eu

name=$1
shift
bytes=$(od -An -v -tu1 "$@")
echo '#include "report/html/assets.h"'
echo "const unsigned char ${name}[] = {"
echo "$bytes" | sed 's/[0-9][0-9]*/&,/g'
echo '0};'
