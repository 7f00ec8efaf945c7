// Statements and passes of a user's own, through the public headers alone.
#include <doctest/doctest.h>
#include <pleat/compiler.h>
#include <pleat/pass.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <unordered_map>

namespace {

namespace ir = pleat::ir;
using doctest::Contains;
using pleat::Compiler;
using pleat::Expr;
using pleat::Program;
using pleat::Reasoner;

std::string loops(const std::string& body) {
    return "pipeline p(src: i32[n]) -> (out: i32[n]) at loops {\n" + body + "\n}";
}
std::string flat(const std::string& body) {
    return "pipeline p(src: i32[n]) -> (out: i32[n]) at flat {\n" + body + "\n}";
}
constexpr auto copy = "for i in 0..n { out[i] = src[i] }";

void inspect(const std::string& text, const std::function<void(ir::Editor&, ir::Stmt)>& look) {
    Program program(text);
    const bool is_flat = text.find("at flat") != std::string::npos;
    ir::Pass{is_flat ? ir::Level::Flat : ir::Level::Loops, [&](ir::Editor& editor, ir::Stmt body) {
                 look(editor, body);
                 return body;
             }}(program);
}

// Whether the last two statements of the text, inside any storage, conflict.
bool conflict_in(const std::string& text) {
    bool answer = false;
    inspect(text, [&](ir::Editor& editor, ir::Stmt body) {
        while (body.kind() != ir::Kind::Block) body = body.children().back();
        const std::vector<ir::Stmt> items = body.items();
        answer = editor.conflict(items[items.size() - 2], items.back());
        CHECK(answer == editor.conflict(items.back(), items[items.size() - 2]));
    });
    return answer;
}

template <typename... Views>
ir::Stmt rebuilt(ir::Stmt statement) {
    ir::Stmt result = statement;
    const auto attempt = [&](const auto& view) { result = view ? ir::Stmt(*view) : result; };
    (attempt(statement.as<Views>()), ...);
    return result;
}

Compiler only(const ir::Pass& pass, int trials) {
    Compiler compiler;
    compiler.add_pass("mine", "check_bounds", pass);
    compiler.order() = {"mine"};
    compiler.checks().trials = trials;
    return compiler;
}

}  // namespace

TEST_CASE("every kind of statement is the same after a trip through its view") {
    std::set<ir::Kind> seen;
    const auto round_trip = [&](ir::Editor& editor, ir::Stmt body) {
        editor.bottom_up(body, [&](ir::Stmt each) {
            using namespace pleat::ir;
            seen.insert(each.kind());
            CHECK(body.contains(each.kind()));
            CHECK(
                each ==
                rebuilt<Block, Let, Loop, If, Check, Realize, Produce, Consume, Provide, Allocate,
                        Store, Prefetch, Checked, Atomic, Fork, Semaphore, Acquire, Release>(each));
            return each;
        });
    };
    inspect(loops(R"(check 0 < n, "n is {}", n
        realize f: (i32, u8)[0..n] fold(0, 4) hoisted(root) {
            produce f[lo..hi = 0..n] { for i in lo..hi parallel { f[i] = (src[i], 1) } }
            consume f { checked { let k = n - 1; if k < 3 { out[k] = f[k].0 } else { prefetch src[k] } } }
            extern fill(src[0..n], out[0..n])
        })"),
            round_trip);
    inspect(flat(R"(allocate t: i32[n, 2] heap {
        semaphore s = 0 {
            fork { atomic { store(t, 0, 1, true) }; release(s, 1) } and { acquire s, 1 { store(out, 0, load(t, 0, true), true) } }
        } })"),
            round_trip);
    CHECK(seen.size() == static_cast<size_t>(ir::Kind::Other) + 1);
}

TEST_CASE("rewrites visit in their order, under the facts of each place") {
    inspect(loops("for i in 0..n { for j in 0..i { if j < 3 { out[j] = src[i] } } }"),
            [](ir::Editor& editor, ir::Stmt body) {
                std::string order;
                const auto note = [&](const ir::Loop& loop) {
                    order += loop.variable.name();
                    return loop;
                };
                CHECK(editor.top_down<ir::Loop>(body, note) == body);
                CHECK(editor.bottom_up<ir::Loop>(body, note) == body);
                CHECK(order == "ijji");

                const Expr claim = editor.reasoner().parse("j < 3 && j < n");
                editor.bottom_up<ir::Provide>(body, [&](const ir::Provide& provide) {
                    CHECK(editor.known(claim));
                    CHECK(editor.upper_bound(provide.coordinates.front()) == 2);
                    editor.reasoner().assume(editor.reasoner().parse("n == 9"));
                    return provide;
                });
                CHECK_FALSE(editor.known(claim));
                CHECK_FALSE(editor.known(editor.reasoner().parse("n == 9")));

                const auto wrap = [&](const ir::Provide& provide) { return ir::Checked{provide}; };
                CHECK_THROWS_WITH(editor.top_down<ir::Provide>(body, wrap),
                                  Contains("did not stop"));
            });
}

TEST_CASE("a view whose fields do not fit is refused") {
    Reasoner other;
    inspect(loops(copy), [&](ir::Editor& editor, ir::Stmt body) {
        const ir::Loop loop = body.as<ir::Loop>().value();
        const ir::Provide write = loop.body.as<ir::Provide>().value();
        const Expr i = loop.variable;
        const auto build = [](const auto& view) { return ir::Stmt(view); };
        CHECK_THROWS_WITH(build(ir::Provide{write.array, {i}, i}), Contains("types do not agree"));
        CHECK_THROWS_WITH(build(ir::Provide{write.array, {i, i}, write.value}),
                          Contains("1 dimensions, not 2"));
        CHECK_THROWS_WITH(build(ir::If{i, body}), Contains("'condition' has the wrong type"));
        CHECK_THROWS_WITH(build(ir::Let{i + 1, i, body}), Contains("binds a variable, not i + 1"));
        CHECK_THROWS_WITH(build(ir::Let{i, write.value, body}), Contains("types do not agree"));
        CHECK_THROWS_WITH(build(ir::Check{i < 1, "{}"}), Contains("one {} for each value"));
        CHECK_THROWS_WITH(build(ir::If{other.parse("a < b"), body}), Contains("another program"));
        CHECK_THROWS_WITH(build(ir::Loop{i, loop.range, {}, {{ir::Attribute::Heap}}}),
                          Contains("not an attribute of a loop"));
        CHECK_THROWS_WITH(build(ir::Loop{i, loop.range, {}, {{ir::Attribute::Unrolled}}}),
                          Contains("takes 1 argument"));
        CHECK_THROWS_WITH(editor.fresh("two words"), Contains("not a name"));
    });
}

TEST_CASE("a pass takes one level, and an ill-formed result changes nothing") {
    Program program(loops(copy));
    const std::string before = program.str();
    const auto unwrap = [](ir::Editor&, ir::Stmt body) { return body.children().front(); };
    CHECK_THROWS_WITH((ir::Pass{ir::Level::Flat, unwrap}(program)),
                      Contains("does not take IR at the loops level"));
    CHECK_THROWS_WITH(only({ir::Level::Loops, unwrap}, 0).lower(program),
                      Contains("the pass mine made ill-formed IR: 'i' is used outside its scope"));
    CHECK(program.str() == before);

    Program lowered(flat("store(out, 0, 1, 0 < n)"));
    CHECK_NOTHROW(only({ir::Level::Loops, unwrap}, 0).lower(lowered));
}

TEST_CASE("trials catch a pass that changes results or failures") {
    const auto reverse = [](ir::Editor& editor, ir::Stmt body) {
        return editor.bottom_up<ir::Loop>(body, [](ir::Loop loop) {
            loop.body = substitute(loop.body, loop.variable,
                                   loop.range.begin + loop.range.end - 1 - loop.variable);
            return loop;
        });
    };
    const auto lower = [](const Compiler& compiler, const std::string& body) {
        Program program(loops(body));
        compiler.lower(program);
    };
    Compiler reversing = only({ir::Level::Loops, reverse}, 10);
    CHECK_NOTHROW(lower(reversing, copy));
    const std::string sums = std::string(copy) + "\nfor j in 1..n { out[j] = out[j - 1] + out[j] }";
    CHECK_THROWS_WITH(lower(reversing, sums),
                      Contains("the pass mine changed what the program does: element"));

    const std::string large = "check n == 40, \"too small\"\n" + std::string(copy);
    CHECK_THROWS_WITH(lower(reversing, large), Contains("was not tested"));
    reversing.checks().given = {{"n", 40}};
    CHECK_NOTHROW(lower(reversing, large));

    const auto drop_check = [](ir::Editor&, ir::Stmt body) { return body.items().back(); };
    CHECK_THROWS_WITH(lower(only({ir::Level::Loops, drop_check}, 10), large),
                      Contains("no longer fails"));
}

TEST_CASE("each pass can be verified and timed") {
    Compiler compiler;
    compiler.checks().verify = true;
    std::vector<std::string> names;
    compiler.after_each([&](std::string_view pass, double seconds) {
        names.emplace_back(pass);
        CHECK(seconds >= 0);
    });
    Program program("pipeline squares(n: index) -> (out: index[n]) { out[i] = i * i }");
    compiler.lower(program);
    CHECK(names == compiler.order());
}

TEST_CASE("storage that the pass itself folds is seen to be folded") {
    inspect(loops("realize t: i32[0..9] { t[0] = 1; t[4] = 2 }"),
            [](ir::Editor& editor, ir::Stmt body) {
                ir::Realize storage = *body.as<ir::Realize>();
                storage.attributes.push_back(
                    {ir::Attribute::Folded, {editor.constant(0), editor.constant(4)}});
                bool conflicts = false;
                editor.bottom_up<ir::Block>(storage, [&](const ir::Block& block) {
                    conflicts = editor.conflict(block.statements.front(), block.statements.back());
                    return block;
                });
                CHECK(conflicts);
            });
}

TEST_CASE("statements conflict unless it is proved that they cannot") {
    CHECK_FALSE(
        conflict_in(loops("for i in 0..n / 2 { out[2 * i] = src[i] }\nfor j in 0..n / 2 { out[2 * "
                          "j + 1] = src[j] }")));
    CHECK(conflict_in(
        loops("for i in 0..n / 2 { out[2 * i] = 1 }\nfor j in 0..n / 3 { out[3 * j] = 2 }")));
    CHECK_FALSE(conflict_in(loops("if n < 4 { out[0] = 1 }\nif n < 9 { } else { out[0] = 2 }")));
    // The first statement changes what the second's coordinate reads.
    CHECK(
        conflict_in(loops("realize t: index[0..1] { { let k = t[0]; out[k] = 1 }\n{ let m = t[0] + "
                          "1; out[m] = 1 } }")));
    CHECK_FALSE(
        conflict_in(loops("realize t: i32[0..1] { t[0] = 1 }\nrealize t: i32[0..1] { t[0] = 2 }")));
    CHECK_FALSE(conflict_in(loops("realize t: i32[0..9] { t[0] = 1; t[4] = 2 }")));
    CHECK(conflict_in(loops("realize t: i32[0..9] folded(0, 4) { t[0] = 1; t[4] = 2 }")));
    CHECK(conflict_in(
        loops("realize t: i32[0..9] { realize u: i32[0..9] alias(t) { t[0] = 1; u[4] = 2 } }")));
    CHECK(conflict_in(loops("out[0] = 1\nrealize t: i32[0..1] alias(out) { t[0] = 2 }")));
    CHECK(conflict_in(loops("out[0] = 1\nprefetch src[index(out[0])]")));
    CHECK(conflict_in(loops("check 0 < n, \"empty\"\nout[0] = 1")));

    const std::string even = "store(out, ramp(0, 2, 4), broadcast(1, 4), broadcast(true, 4))\n";
    CHECK(conflict_in(flat(even + "store(out, 6, 1, true)")));
    CHECK_FALSE(conflict_in(flat(even + "store(out, 5, 1, true)")));
    CHECK_FALSE(conflict_in(flat(even + "store(out, 8, 1, true)")));
    CHECK_FALSE(conflict_in(flat("store(out, 0, 1, n < 3)\nstore(out, 0, 2, 5 < n)")));
}

TEST_CASE("accesses and footprints") {
    const auto look = [](ir::Editor& editor, ir::Stmt body) {
        const std::vector<ir::MemoryAccess> all = editor.accesses(body);
        REQUIRE(all.size() == 2);
        const ir::MemoryAccess& read = all.front();
        const ir::MemoryAccess& write = all.back();
        CHECK((read.array.name() == "out" && !read.is_write && write.is_write));
        CHECK(editor.can_meet(read, write));
        const auto box = editor.footprint(body, write.array, ir::Editor::Use::Writes).value();
        CHECK(box.front().low.value().str() == "1");
        CHECK(box.front().high.value().str() == "n - 1");
        CHECK(editor.footprint(body, write.array).value().front().low.value().str() == "0");
        CHECK_FALSE(editor.footprint(body, editor.fresh_array("t", {}, 1)));
    };
    inspect(loops("for i in 1..n { out[i] = out[i - 1] }"), look);
    inspect(flat("for i in 1..n { store(out, i, load(out, i - 1, true), true) }"), look);
}

TEST_CASE("an Expr is a key, and has typed parts") {
    Reasoner reasoner;
    const Expr x = reasoner.variable("x"), b = reasoner.variable("b", "u8x4");
    std::map<Expr, int> ordered;
    std::unordered_map<Expr, int> hashed;
    for (const Expr each : {x + 1, b, x + 1}) ordered[each]++, hashed[each]++;
    CHECK(
        (ordered.size() == 2 && ordered.at(x + 1) == 2 && hashed.size() == 2 && hashed.at(b) == 1));

    CHECK((x - 1).opcode() == Expr::Op::Sub);
    CHECK((-x).opcode() == Expr::Op::Neg);
    CHECK(reasoner.parse("sqrt(y:f32)").opcode() == Expr::Op::Call);
    CHECK(b.value_type() == Expr::Type{Expr::Element::U8, 4});
    CHECK((b.value_type().bytes() == 4 && x.value_type() == Expr::Type()));

    CHECK(reasoner.parse("u64(18446744073709551615)").number() ==
          std::numeric_limits<uint64_t>::max());
    CHECK(reasoner.parse("f32(-0.5)").number() == -0.5);
    CHECK_FALSE(x.number());
}
