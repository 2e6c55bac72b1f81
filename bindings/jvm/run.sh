#!/bin/sh
# Usage: run FILE.java|FILE.scala ARGUMENT...
# The program is the class or object with the file's name. It is compiled once for each content.
set -eu
here=$(dirname "$(realpath "$0")")
source=$1
shift
libraries=$here/sennit.jar
case $source in
  *.scala) libraries=$libraries:$here/sennit-scala.jar:@SCALA_LIBRARY@ compile='@SCALAC@' ;;
  *) compile='@JAVAC@' ;;
esac
classes=$here/programs/$(sha256sum < "$source" | cut -c 1-32)
if [ ! -d "$classes" ]; then
  mkdir -p "$classes.$$"
  $compile -cp "$libraries" -d "$classes.$$" "$source" || { rm -r "$classes.$$"; exit 1; }
  mv -T "$classes.$$" "$classes" 2>/dev/null || rm -r "$classes.$$"
fi
name=$(basename "$source")
# Arrays live outside the heap, so a small nursery and the quick compiler are enough.
exec java -XX:+UseSerialGC -Xmn16m -XX:TieredStopAtLevel=1 -Djava.library.path='@PACKAGE@' \
  -cp "$classes:$libraries" "${name%.*}" "$@"
