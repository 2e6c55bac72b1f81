include ../common.mk

JDK = $(patsubst %/bin/javac,%,$(realpath $(shell command -v javac)))
PLATFORM := linux-$(subst x86_64,amd64,$(shell uname -m))
SCALA_LIBRARY := /usr/share/java/scala-library.jar
JUNIT := /usr/share/java/junit4.jar:/usr/share/java/hamcrest.jar
# Short runs of the compilers take half the time this way.
QUICK := -XX:+UseSerialGC -XX:TieredStopAtLevel=1
# A scope does its work without being named in its block, which -Xlint:try objects to.
JAVAC := javac $(QUICK:%=-J%) --release 17 -encoding UTF-8 -Xlint:all,-try
SCALAC := scalac $(QUICK:%=-J%) -J-Xmx1g -J-Xss8m -nobootcp -encoding UTF-8 \
	-Xlint -deprecation -feature
tool = $(TOOLS)/bin/java $(QUICK) -jar $(TOOLS)/libexec/$1/$1.jar
SCALARIFORM := $(call tool,scalariform) --quiet +alignSingleLineCaseStatements \
	+doubleIndentConstructorArguments +doubleIndentMethodDeclaration -spacesAroundMultiImports \
	+multilineScaladocCommentsStartOnFirstLine +placeScaladocAsterisksBeneathSecondAsterisk

JAVA := $(wildcard src/main/java/sennit/*.java)
SCALA := $(wildcard src/main/scala/sennit/scaladsl/*.scala)
GLUE := $(wildcard src/main/cpp/*)
JAVA_TESTS := $(wildcard src/test/java/sennit/*.java)
SCALA_TESTS := $(wildcard src/test/scala/sennit/scaladsl/*.scala)
programs = $(wildcard examples/*.$1 $(ROOT)/tests/bindings/programs/*.$1)
ALL_JAVA := $(JAVA) $(JAVA_TESTS) $(call programs,java)
ALL_SCALA := $(SCALA) $(SCALA_TESTS) $(call programs,scala)
GENERATED := $(OUT)/generated
LIBRARIES := $(OUT)/sennit.jar:$(OUT)/sennit-scala.jar:$(SCALA_LIBRARY)
fresh = rm -rf $1 && mkdir -p $1

all: $(OUT)/run $(OUT)/sennit-sources.jar $(OUT)/pom.xml

# The generator leaves files that would not change as they are, so little is compiled in vain.
$(OUT)/generated.stamp: $(GENERATOR_INPUTS)
	$(call debian,default-jdk-headless scala)
	$(call generate,jvm,$(GENERATED))
	touch $@
GENERATED_JAVA := $(addprefix $(GENERATED)/java/sennit/,Operators.java Options.java)
GENERATED_SCALA := $(GENERATED)/scala/sennit/scaladsl/Ops.scala
$(GENERATED_JAVA) $(GENERATED_SCALA): $(OUT)/generated.stamp ;

$(OUT)/sennit.jar: $(JAVA) $(GENERATED_JAVA) $(GLUE)
	$(call fresh,$(OUT)/java $(OUT)/native/sennit/native/$(PLATFORM))
	$(JAVAC) -Werror -Xdoclint:all,-missing -parameters -h $(OUT)/include -d $(OUT)/java \
		$(JAVA) $(GENERATED_JAVA)
	$(CXX) -std=c++20 -O2 -s -shared -fPIC -fvisibility=hidden -Wall -Wextra -Wmissing-declarations \
		-Werror -I$(OUT)/include -I$(PACKAGE)/include -I$(JDK)/include -I$(JDK)/include/linux \
		src/main/cpp/native.cc -L$(PACKAGE) -lmxnet \
		-o $(OUT)/native/sennit/native/$(PLATFORM)/libsennit_jni.so
	jar $(QUICK:%=-J%) -c -f $@ -C $(OUT)/java . -C $(OUT)/native sennit/native -C $(ROOT) LICENSE

$(OUT)/sennit-scala.jar: $(SCALA) $(GENERATED_SCALA) $(OUT)/sennit.jar
	$(SCALAC) -Xfatal-warnings -cp $(OUT)/sennit.jar -d $@ $(SCALA) $(GENERATED_SCALA)

$(OUT)/sennit-sources.jar: $(JAVA) $(GENERATED_JAVA) $(SCALA) $(GENERATED_SCALA)
	$(call fresh,$(OUT)/sources)
	cp -r src/main/java/. src/main/scala/. $(GENERATED)/java/. $(GENERATED)/scala/. $(OUT)/sources
	jar $(QUICK:%=-J%) -c -f $@ -C $(OUT)/sources .

$(OUT)/pom.xml: pom.xml $(OUT)/generated.stamp
	cp $< $@

$(OUT)/run: run.sh Makefile $(OUT)/sennit-scala.jar
	rm -rf $(OUT)/programs
	sed -e 's|@PACKAGE@|$(PACKAGE)|; s|@SCALA_LIBRARY@|$(SCALA_LIBRARY)|' \
		-e 's|@JAVAC@|$(JAVAC)|; s|@SCALAC@|$(SCALAC)|' $< > $@ && chmod +x $@

.PHONY: formatters maven
formatters:
	$(call conda,'google-java-format=1.35' 'scalariform=0.2.10' 'openjdk>=21')

lint: all formatters
	$(call debian,checkstyle)
	$(call tool,google-java-format) --dry-run --set-exit-if-changed $(ALL_JAVA)
	$(SCALARIFORM) --test $(ALL_SCALA)
	JAVA_ARGS='$(QUICK)' checkstyle -c checkstyle.xml $(ALL_JAVA)
	grep -q "<version>$$(sed -n 's/^version = "\(.*\)"/\1/p' $(ROOT)/pyproject.toml)<" pom.xml
	$(call fresh,$(OUT)/lint)
	$(JAVAC) -Werror -cp $(LIBRARIES) -d $(OUT)/lint $(call programs,java)
	$(SCALAC) -Xfatal-warnings -cp $(LIBRARIES) -d $(OUT)/lint $(call programs,scala)

format: formatters
	$(call tool,google-java-format) --replace $(ALL_JAVA)
	$(SCALARIFORM) $(ALL_SCALA)

# Paths with letters beyond ASCII need a locale that has them.
test: all
	$(call debian,junit4)
	$(call fresh,$(OUT)/tests)
	$(JAVAC) -Werror -cp $(OUT)/sennit.jar:$(JUNIT) -d $(OUT)/tests $(JAVA_TESTS)
	$(SCALAC) -Xfatal-warnings -cp $(OUT)/tests:$(LIBRARIES):$(JUNIT) -d $(OUT)/tests $(SCALA_TESTS)
	LC_ALL=C.UTF-8 java $(QUICK) -Xcheck:jni -Djava.library.path=$(PACKAGE) \
		-cp $(OUT)/tests:$(LIBRARIES):$(JUNIT) org.junit.runner.JUnitCore \
		$(addprefix sennit.,$(filter %Test,$(basename $(notdir $(JAVA_TESTS))))) \
		$(addprefix sennit.scaladsl.,$(basename $(notdir $(SCALA_TESTS))))

# Builds and tests the Java jar from the pom, offline with Debian's plugins.
maven: $(OUT)/sennit.jar
	$(call debian,maven libbuild-helper-maven-plugin-java libmaven-compiler-plugin-java \
		libmaven-jar-plugin-java libmaven-resources-plugin-java libsurefire-java junit4)
	LC_ALL=C.UTF-8 MAVEN_OPTS='$(QUICK)' mvn -B -o -Dmaven.repo.local=/usr/share/maven-repo \
		-Dsennit.out=$(OUT) -Dsennit.package=$(PACKAGE) package
