// Generated and interpreted matchers on the IR of examples/own_ir, against its interpreter.
#include <doctest/doctest.h>
#include <pleat/dialect.h>

#include <random>
#include <set>

#include "core/dialect/interpreter.h"
#include "examples/own_ir/adapter.h"
#include "tested.h"

namespace pleat {
namespace {

const std::string example = PLEAT_SOURCE_DIR "/examples/own_ir";

struct FullAdapter : Adapter {
    Node twice(Type type, Node node) { return times(type, node, 2); }
    Node times(Type type, Node node, uint64_t factor) {
        return make(Op::ArmMul, type, std::array{node, make_constant(type, factor)});
    }
    static bool is_input(Node node) { return node->opcode == Op::Input; }
};

// Expressions are hash-consed and have few leaves, so that repeated variables match.
class RandomExpressions {
public:
    explicit RandomExpressions(Graph& graph) : graph_(graph) {}

    Value* word(int depth) {
        if (depth == 0 || below(5) == 0) {
            constexpr std::array constants{0U, 1U, 3U, 4U, 15U, ~0U};
            return below(2) == 0
                       ? unique({Opcode::Input, Kind::Word, {}, below(2)})
                       : unique({Opcode::Constant, Kind::Word, {}, constants.at(below(6))});
        }
        const auto opcode = static_cast<Opcode>(static_cast<uint32_t>(Opcode::Add) + below(8));
        Value* first = word(depth - 1);
        Value* second = below(6) == 0 ? first : word(depth - 1);
        if (opcode != Opcode::Less) return unique({opcode, Kind::Word, {first, second}});
        return unique({Opcode::Choose, Kind::Word, {truth(depth - 1), first, second}});
    }

    Value* truth(int depth) {
        if (below(4) == 0) return unique({Opcode::Constant, Kind::Truth, {}, below(2)});
        return unique({Opcode::Less, Kind::Truth, {word(depth), word(0)}});
    }

private:
    uint32_t below(uint32_t limit) { return random_() % limit; }
    Value* unique(const Value& value) {
        Value*& known = known_[{value.opcode, value.kind, value.operands, value.number}];
        return known != nullptr ? known : known = graph_.add(value);
    }

    Graph& graph_;
    std::minstd_rand random_{1};
    std::map<std::tuple<Opcode, Kind, std::vector<Value*>, uint32_t>, Value*> known_;
};

bool refines(const Value* after, const Value* before) {
    constexpr std::array edges{0U, 1U, 5U, 31U, 32U, 1U << 31, ~0U};
    for (const uint32_t a : edges) {
        for (const uint32_t b : edges) {
            const std::optional<uint32_t> wanted = run(before, std::array{a, b});
            if (wanted && run(after, std::array{a, b}) != wanted) return false;
        }
    }
    return true;
}

TEST_CASE("generated and interpreted matchers agree, every rule fires, and each result refines") {
    Context context;
    const DialectBook book = read_with_dialects(
        context,
        read_rule_files({example + "/tiny.rules", example, PLEAT_SOURCE_DIR "/tests/dialects"}));
    const std::map<std::string, decltype(&tested::corners<FullAdapter>)> generated{
        {"peepholes", tested::peepholes<FullAdapter>},
        {"selection", tested::selection<FullAdapter>},
        {"corners", tested::corners<FullAdapter>}};
    for (const DialectRuleset& ruleset : book.rulesets) {
        InterpretedRules<tested::tiny_dialect<FullAdapter>> interpreted;
        std::set<std::string, std::less<>> silent;
        for (const DialectRule& rule : ruleset.rules) {
            interpreted.add(rule);
            silent.insert(rule.heading.name);
        }
        Graph graph;
        FullAdapter ir{{graph}};
        RandomExpressions random(graph);
        for (int number = 0; number < 60000; number++) {
            Value* subject = number % 10 == 0 ? random.truth(1) : random.word(2 + number % 2);
            const auto compiled = generated.at(ruleset.name)(ir, subject);
            const auto stepped = interpreted(ir, subject);
            REQUIRE_MESSAGE(compiled.has_value() == stepped.has_value(), text(subject));
            if (!compiled) continue;
            REQUIRE(compiled->rule == stepped->rule);
            const bool is_first = silent.erase(std::string(compiled->rule)) > 0;
            if (!is_first && number > 3000) continue;
            REQUIRE(text(compiled->replacement) == text(stepped->replacement));
            REQUIRE_MESSAGE(refines(compiled->replacement, subject), text(subject));
        }
        for (const std::string& rule : silent) FAIL_CHECK("never fired: " << rule);
    }
}

TEST_CASE("a part that a replacement has twice is built once") {
    Graph graph;
    FullAdapter ir{{graph}};
    Value* a = graph.add({Opcode::Input, Kind::Word, {}, 0});
    Value* b = graph.add({Opcode::Input, Kind::Word, {}, 1});
    Value* difference = graph.add({Opcode::Sub, Kind::Word, {a, b}});
    Value* square = graph.add({Opcode::Mul, Kind::Word, {difference, difference}});
    const size_t before = graph.values.size();
    CHECK(text(tested::corners(ir, square).value().replacement) == "arm.mul(sub(b, a), sub(b, a))");
    CHECK(graph.values.size() == before + 2);
}

TEST_CASE("a declaration is compared with a folder in both directions") {
    const auto report = [](const std::function<Folded(uint32_t, uint32_t)>& divide,
                           bool allows_refinement) {
        const auto folder = [&](const Operation& operation) {
            if (operation.name != "div") return Folded::declined();
            return divide(operation.operands[0].bits, operation.operands[1].bits);
        };
        return test_dialect("tiny", {example + "/tiny.rules"}, folder,
                            {.allows_refinement = allows_refinement, .random_cases = 50});
    };
    const auto total = [](uint32_t a, uint32_t b) { return Folded::value(b == 0 ? 0 : a / b); };
    CHECK(report(total, false).disagreements.at(0) ==
          "div(0:word, 0:word):word is declared to be undefined, but the folder says 0");
    CHECK(report(total, true).disagreements.empty());
    CHECK(std::ranges::count(report(total, true).untested, "add") == 1);
    CHECK_FALSE(report(total, true).passed());
    const auto timid = [&](uint32_t a, uint32_t b) {
        return a == ~0U ? Folded::poison() : total(a, b);
    };
    CHECK(report(timid, true).disagreements.at(0) ==
          "div(4294967295:word, 1:word):word is declared to be 4294967295, but the folder says "
          "poison");
    CHECK_THROWS_WITH(test_dialect("tinny", {example}, nullptr),
                      doctest::Contains("no dialect 'tinny'"));
}

}  // namespace
}  // namespace pleat
