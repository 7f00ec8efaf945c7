// A caller of each header of the first release.
#include <pleat/builder.h>
#include <pleat/compiler.h>
#include <pleat/kernel.h>
#include <pleat/operators.h>
#include <pleat/program.h>
#include <pleat/reasoner.h>
#include <pleat/rules.h>
#include <pleat_runtime.h>

#include <iostream>
#include <unordered_set>

#include "own.h"

using namespace pleat;

// A compiler's own names, which those headers must not come to declare.
namespace ir {
struct Stmt {};
}  // namespace ir
enum class Op { Add };
struct Type {};
struct Pass {
    ir::Stmt body;
    Op op;
    Type type;
};

template <>
struct std::hash<Expr> {
    size_t operator()(Expr term) const { return std::hash<std::string>()(term.str()); }
};
template <>
struct std::equal_to<Expr> {
    bool operator()(Expr a, Expr b) const { return a.same_as(b); }
};

namespace {

void show(const char* headers, Program& program, const Compiler& compiler = {}) {
    compiler.lower(program);
    Kernel kernel(program);
    kernel.set("n", 4);
    kernel.run();
    std::cout << headers << ":";
    for (const int64_t each : kernel.output<int64_t>("out")) std::cout << " " << each;
    std::cout << "\n";
}

void reason() {
    Reasoner reasoner;
    const Expr i = reasoner.variable("i"), n = reasoner.variable("n");
    reasoner.assume(0 <= i && i < n / 4);
    std::cout << "reasoner.h: " << reasoner.simplify(min(i * 4 + 3, n - 1)).str() << ", "
              << std::unordered_set<Expr>{i, n, i}.size() << " keys\n";
}

void rewrite() {
    const Guard is_aligned = [](Reasoner&, const std::vector<Expr>& arguments) {
        return arguments[0].op() == "variable" && 64 % *arguments[1].value() == 0;
    };
    Reasoner reasoner(own({{"is_aligned", is_aligned}}));
    std::cout << "rules.h: " << reasoner.simplify(reasoner.parse("base % 16")).str() << ", "
              << reasoner.rewrite(reasoner.parse("x:u8 * 2"), "lower_arithmetic").op() << "\n";
}

void build() {
    Reasoner terms;
    const Expr i = terms.variable("i"), n = terms.variable("n");
    Builder builder(terms, "gaps");
    builder.input(n);
    const auto square = builder.stage("square", {i}, i * i);
    builder.assign(builder.output("out", "index", {n})(i), square(i + 1) - square(i));
    builder.schedule(square, "store_root compute_at(out.i)");
    Program program(builder.str());
    Compiler compiler;
    compiler.add_pass("same", "flatten", [](Program& p) { p.rewrite([](Expr e) { return e; }); });
    std::erase(compiler.order(), "slide");
    show("builder.h, compiler.h, kernel.h", program, compiler);
}

void extend() {
    const HigherOrder thrice = [](const FunctionArgument& f, const std::vector<Expr>& arguments) {
        return f({arguments.at(0)}) * 3;
    };
    Program program(
        "pipeline p(n: index) -> (out: index[n]) { out = map(|i| thrice(|x| x * x, i), iota(n)) }",
        with_operator({}, "thrice", thrice));
    program.rewrite("simplify");
    show("program.h, operators.h", program);
}

void run_on_threads() {
    pleat_set_threads(2);
    Program program(
        "pipeline p(n: index) -> (out: index[n]) { out[i] = i * i } schedule { out: parallel(i) }");
    show("pleat_runtime.h", program);
}

}  // namespace

int main() {
    reason();
    rewrite();
    build();
    extend();
    run_on_threads();
}
