<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>sennit</groupId>
  <artifactId>sennit</artifactId>
  <version>0.1.0</version>

  <name>Sennit</name>
  <description>Arrays, operators, gradients, symbols and trained models.</description>
  <licenses>
    <license>
      <name>Apache-2.0</name>
    </license>
  </licenses>

  <properties>
    <!-- Where the Makefile leaves the generated operators and the native methods. -->
    <sennit.out>${project.basedir}/../../build/bindings/jvm</sennit.out>
    <!-- The folder with libmxnet.so, for the tests. -->
    <sennit.package>${project.basedir}/../../python/mxnet</sennit.package>
    <argLine>-Djava.library.path=${sennit.package}</argLine>
    <maven.compiler.release>17</maven.compiler.release>
    <maven.compiler.parameters>true</maven.compiler.parameters>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <dependencies>
    <dependency>
      <groupId>junit</groupId>
      <artifactId>junit</artifactId>
      <version>4.13.2</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <directory>${sennit.out}/maven</directory>
    <resources>
      <resource>
        <directory>${sennit.out}/native</directory>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>build-helper-maven-plugin</artifactId>
        <version>3.3.0</version>
        <executions>
          <execution>
            <goals>
              <goal>add-source</goal>
            </goals>
            <configuration>
              <sources>
                <source>${sennit.out}/generated/java</source>
              </sources>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.10.1</version>
      </plugin>
    </plugins>
  </build>
</project>
