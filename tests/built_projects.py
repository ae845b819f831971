"""Small projects for Maven, Gradle and .NET that build with no registry.

In each, `app` needs `core`, whose tests pass, fail and skip.
"""

CART = "package shop; public class Cart { public static int total() { return 2; } }"
CART_TEST = """\
    package shop;
    import static org.junit.jupiter.api.Assertions.*;
    import org.junit.jupiter.api.*;
    class CartTest {
        @Test @DisplayName("It adds up") void adds() {
            System.out.println("]]>\\n<failure/>\\n</system-out>");
            assertEquals(2, Cart.total());
        }
        @Test void rounds() { assertEquals(3, Cart.total(), "of " + new Cart()); }
        @Test @Disabled void later() {}
        @RepeatedTest(2) void repeats() {}
    }
"""
JAVA = {
    "core/src/main/java/shop/Cart.java": CART,
    "core/src/test/java/shop/CartTest.java": CART_TEST,
    "app/src/test/java/shop/TillTest.java": """\
        package shop;
        class TillTest { @org.junit.jupiter.api.Test void opens() { Cart.total(); } }
    """,
    "app/src/test/java/shop/StockTest.java": """\
        package shop;
        import org.junit.jupiter.api.*;
        class StockTest {
            @BeforeAll static void connect() { throw new IllegalStateException("no stock"); }
            @Test void counts() {}
        }
    """,
}


def _pom(name, body):
    return f"""<project><modelVersion>4.0.0</modelVersion>
        <artifactId>{name}</artifactId>{body}</project>"""


def _named(tag, group, name, version):
    return (
        f"<{tag}><groupId>{group}</groupId><artifactId>{name}</artifactId>"
        f"<version>{version}</version></{tag}>"
    )


_PARENT = _named("parent", "shop", "shop", "1")
_PLUGINS = "".join(
    _named("plugin", "org.apache.maven.plugins", f"maven-{name}-plugin", version)
    for name, version in {"compiler": "3.10.1", "resources": "3.3.0", "surefire": "2.22.3"}.items()
)
MAVEN = JAVA | {
    ".mvn/maven.config": "--settings=.mvn/settings.xml",
    ".mvn/settings.xml": """<settings><mirrors><mirror><id>debian</id><mirrorOf>*</mirrorOf>
        <url>file:///usr/share/maven-repo</url></mirror></mirrors></settings>""",
    ".mvn/jvm.config": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "pom.xml": _pom(
        "shop",
        f"""<groupId>shop</groupId><version>1</version><packaging>pom</packaging>
        <modules><module>core</module><module>app</module></modules>
        <properties><maven.compiler.release>11</maven.compiler.release></properties>
        <dependencies>
        {_named("dependency", "org.junit.jupiter", "junit-jupiter-engine", "debian")}
        </dependencies><build><plugins>{_PLUGINS}</plugins></build>""",
    ),
    "core/pom.xml": _pom("core", _PARENT),
    "app/pom.xml": _pom(
        "app", f"{_PARENT}<dependencies>{_named('dependency', 'shop', 'core', '1')}</dependencies>"
    ),
}
GRADLE = JAVA | {
    "settings.gradle": "include 'core', 'app'",
    "gradle.properties": "org.gradle.caching=true\norg.gradle.configuration-cache=true\n",
    "build.gradle": """\
        subprojects {
            apply plugin: 'java'
            repositories { maven { url = 'file:///usr/share/maven-repo' } }
            dependencies {
                testImplementation 'org.opentest4j:opentest4j:debian'
                testImplementation files(
                    ['junit-jupiter-api', 'junit-jupiter-engine', 'junit-platform-commons',
                     'junit-platform-engine', 'junit-platform-launcher',
                     'apiguardian-api'].collect { "/usr/share/java/${it}.jar" })
            }
            test { useJUnitPlatform(); failFast = true }
        }
    """,
    "core/build.gradle": "",
    "app/build.gradle": """\
        dependencies { implementation project(':core') }
        test.dependsOn ':core:test'
    """,
}

# xUnit and its like come from NuGet. This adapter stands in for them, under the real VSTest.
_ADAPTER = """\
    using System;
    using System.Collections.Generic;
    using System.Linq;
    using System.Reflection;
    using Microsoft.VisualStudio.TestPlatform.ObjectModel;
    using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
    using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;

    [FileExtension(".dll"), DefaultExecutorUri(Name), ExtensionUri(Name)]
    public class Adapter : ITestDiscoverer, ITestExecutor {
        const string Name = "executor://tiny";
        public void DiscoverTests(IEnumerable<string> sources, IDiscoveryContext context,
            IMessageLogger log, ITestCaseDiscoverySink sink) {}
        public void RunTests(IEnumerable<TestCase> tests, IRunContext run, IFrameworkHandle to) {}
        public void Cancel() {}
        public void RunTests(IEnumerable<string> sources, IRunContext run, IFrameworkHandle to) {
            var filter = run.GetTestCaseFilter(new[] { "FullyQualifiedName" }, _ => null);
            var types = GetType().Assembly.GetTypes().Where(type => type.Name.EndsWith("Tests"));
            foreach (var method in types.SelectMany(type => type.GetTypeInfo().DeclaredMethods)) {
                var name = $"{method.DeclaringType}.{method.Name}";
                var test = new TestCase(name, new Uri(Name), sources.First());
                if (filter != null && !filter.MatchTestCase(test, _ => name)) continue;
                var result = new TestResult(test) { Outcome = TestOutcome.Passed };
                try { method.Invoke(null, null); }
                catch (TargetInvocationException error) {
                    result.Outcome = error.InnerException is NotImplementedException
                        ? TestOutcome.Skipped : TestOutcome.Failed;
                    result.ErrorMessage = error.InnerException.Message;
                    result.ErrorStackTrace = error.InnerException.StackTrace;
                }
                to.RecordResult(result);
            }
        }
    }
"""
DOTNET = {
    "nuget.config": "<configuration><packageSources><clear/></packageSources></configuration>",
    "Shop.slnx": """<Solution>
        <Project Path="core/Core.csproj"/><Project Path="app/App.csproj"/></Solution>""",
    "Adapter.cs": _ADAPTER,
    "Directory.Build.props": """<Project><PropertyGroup>
        <TargetFramework>net10.0</TargetFramework>
        <AssemblyName>$(MSBuildProjectName).TestAdapter</AssemblyName>
        <IsTestProject>true</IsTestProject><EnableNETAnalyzers>false</EnableNETAnalyzers>
        <GenerateDependencyFile>false</GenerateDependencyFile>
        </PropertyGroup><ItemGroup><Compile Include="../Adapter.cs"/>
        <Reference
        Include="$(MSBuildToolsPath)/Microsoft.VisualStudio.TestPlatform.ObjectModel.dll"/>
        </ItemGroup></Project>""",
    "core/Core.csproj": '<Project Sdk="Microsoft.NET.Sdk"/>',
    "core/CartTests.cs": """\
        namespace Shop;
        public class CartTests {
            public static void Adds() {}
            public static void Rounds() { throw new System.Exception("expected 3, got 2"); }
            public static void Later() { throw new System.NotImplementedException(); }
        }
    """,
    "app/App.csproj": """<Project Sdk="Microsoft.NET.Sdk"><ItemGroup>
        <ProjectReference Include="../core/Core.csproj" ReferenceOutputAssembly="false"/>
        </ItemGroup></Project>""",
    "app/TillTests.cs": "namespace Shop; class TillTests { public static void Opens() {} }",
}
