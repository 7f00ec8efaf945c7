#include <doctest/doctest.h>

#include <algorithm>

#include "core/compile/simplify.h"
#include "core/ir/arrays.h"
#include "core/reason/oracle.h"
#include "core/rewrite/rewriter.h"
#include "core/rules/pattern.h"
#include "core/syntax/print.h"
#include "rulegen/prove/obligation.h"
#include "rulegen/prove/statement_trial.h"
#include "rulegen/terminate/examples.h"
#include "tests/support/random_term.h"

namespace pleat::test {
namespace {

// The pattern of a rule about expressions or arrays, with a term for each variable.
Term expression_like(Term pattern, Random& random) {
    Context& context = pattern.context();
    TermGenerator generator(context, random);
    TermMap<Term> values;
    for (const Term each : post_order(pattern)) {
        if (each.is(Op::Ramp) || each.is(Op::Broadcast))
            values[each.last()] = context.index(each.type().lanes);
        for (const Term parameter : names_made_by(each)) values[parameter] = parameter;
        if (takes_function(each.op()) && function_of(each).is(Op::Var)) {
            const Term name = function_of(each);
            const bool combines = !each.is(Op::Map) && !each.is(Op::Filter);
            Values parameters = combines ? Values{name, name} : values_of(Map::of(each).arrays);
            for (Term& parameter : parameters) parameter = context.fresh("x", parameter.elem());
            const Term body = cast(name.elem(), parameters.back());
            values[name] = array_op(Op::Lambda, {list(context, parameters), body});
        }
    }
    const auto value_for = [&](Term name) {
        if (name.type().is_array()) {
            Shape sizes(rank_of(name));
            for (Term& size : sizes) size = context.index(random.between(1, 3));
            return whole(name, sizes);
        }
        if (is_constant_pattern(name) || random.one_in(3)) {
            return context.constant(*convert({Elem::Index, random.between(-1, 4)}, name.elem()),
                                    name.type().lanes);
        }
        generator.elems = {name.elem()};
        return generator.term(name.type(), random.between(0, 1));
    };
    return transform(pattern, nullptr, [&](Term each) {
        if (each.is(Op::Cast) && each.type().is_vector() && !each.operand().type().is_vector())
            return context.constant(each.operand().value(), each.type().lanes);
        if (!each.is(Op::Var)) return each;
        if (!values.contains(each)) values[each] = value_for(each);
        return values.at(each);
    });
}

std::vector<Term> terms_like(const Rule& rule, Random& random, size_t count) {
    std::vector<Term> terms;
    Solver solver;
    std::minstd_rand draws(random.bits() % 1000 + 1);
    for (size_t i = 0; i < count; i++) {
        const RuleInstance instance = random.pick(rule.instances);
        if (!rule.is_about_statements()) {
            // Random constants seldom pass a guard that relates them.
            const std::vector<TermMap<Term>> passing = i == 0 && !instance.is_about_arrays()
                                                           ? example_constants(instance, 2)
                                                           : std::vector<TermMap<Term>>();
            for (const TermMap<Term>& constants : passing)
                terms.push_back(expression_like(substitute(instance.pattern, constants), random));
            terms.push_back(expression_like(instance.pattern, random));
            continue;
        }
        RuleInstance plainer = instance;
        plainer.guard = instance.guard.context().truth(true);
        const Thresholds thresholds(plainer, solver);
        const PatternVariables variables(random.one_in(4) ? plainer : instance);
        terms.push_back(
            StatementTrial(instance, variables, thresholds, draws).statement(instance.pattern));
    }
    return terms;
}

std::vector<std::string> firings(const Ruleset& rules, Term term, std::set<std::string>& fired) {
    Oracle oracle;
    Rewriter rewrite(term.context(), rules, oracle);
    std::vector<std::string> trace;
    rewrite.observe([&](const Firing& step) {
        if (step.rule != by_facts) fired.emplace(step.rule);
        trace.push_back(std::string(step.rule) + " gives term " + std::to_string(step.after.id()));
    });
    rewrite(term);
    return trace;
}

}  // namespace

TEST_CASE("in every shipped ruleset, generated matchers fire exactly as the interpreter does") {
    Context context;
    const RuleBook book = read_rules(context, read_rule_files({PLEAT_SOURCE_DIR "/rules"}));
    for (const CompiledRuleset* shipped : shipped_rulesets()) {
        const auto text = std::ranges::find(book.rulesets, shipped->name, &RulesetText::name);
        REQUIRE(text != book.rulesets.end());
        Ruleset generated(*shipped);
        Ruleset interpreted(text->name, text->options);
        for (const Rule& rule : text->rules) interpreted.add(rule);
        for (const auto& [name, declaration] : book.guards) {
            for (Ruleset* each : {&generated, &interpreted})
                each->set_guard(name,
                                [](Terms arguments) { return arguments.front().hash() % 4 != 0; });
        }
        for (Ruleset* each : {&generated, &interpreted})
            each->set_constructor(
                "position", [&](Terms element) { return context.index(element.front().id()); });
        std::set<std::string> fired;
        for (const uint64_t seed : seeds(1)) {
            Random random(seed);
            for (const Rule& rule : text->rules) {
                if (rule.is_lemma) continue;
                for (const Term term : terms_like(rule, random, text->rules.size() > 50 ? 8 : 40)) {
                    INFO("seed ", seed, ", a term like the pattern of ", rule.name);
                    REQUIRE(firings(generated, term, fired) == firings(interpreted, term, fired));
                }
            }
        }
        MESSAGE(text->name, ": ", fired.size(), " of ", text->rules.size(), " rules fired");
        CHECK_MESSAGE(fired.size() * 3 >= text->rules.size() * 2, text->name);
    }
}

}  // namespace pleat::test
