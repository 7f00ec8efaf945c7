// Rule files, read and type-checked. A rule is elaborated once for each type that it lists.
#pragma once

#include <filesystem>
#include <map>

#include "core/rules/options.h"
#include "core/support/diagnostic.h"
#include "core/term/term.h"

namespace pleat {

inline constexpr int largest_rule = 400;

// Whether the term is a part of a guard that is true only where its operand certainly holds. The
// operand of `Op::Guard` is a call whose definition is what the C++ function guarantees.
inline bool asks_for_certainty(Term term) {
    return term.is(Op::Known) || term.is(Op::Proved) || term.is(Op::Guard);
}

struct RuleInstance {
    Elem type;
    Term pattern;
    Term replacement;
    Term guard;
    std::vector<Term> lemmas;  // The claims of the lemmas that it uses, at their arguments.
    std::map<std::string, Term> named = {};  // Each `t @ PATTERN`.
    std::string other_types = {};            // Such as ", U = u16".

    std::string typing() const { return std::string(name_of(type)) + other_types; }
    bool is_about_arrays() const { return pattern.contains(Op::Map) || pattern.type().is_array(); }
};

struct Rule {
    std::string name;
    Location where;    // The name.
    Location written;  // The whole declaration.
    std::vector<RuleInstance> instances;
    std::vector<std::string> lemmas;  // The names of those that it uses.
    // A lemma only states that its `pattern` is true; it never fires.
    bool is_lemma = false;

    bool is_about_arrays() const { return instances[0].is_about_arrays(); }
    bool is_about_statements() const { return instances[0].pattern.elem() == Elem::Statement; }
};

struct RulesetText {
    std::string name;
    RulesetOptions options;
    std::vector<Rule> rules;
    Location options_at = {};
};

struct RuleBook {
    std::vector<RulesetText> rulesets;
    std::string operators;  // The `op` declarations, as a rule file of their own.
    std::map<std::string, std::string> guards;  // Each `guard` declaration, by its name.
    std::map<std::string, std::string> constructors;
};

// Files join a ruleset in the order given. Their operators are declared in the context. Raises
// `Error` with every mistake that it finds.
RuleBook read_rules(Context& context, const std::vector<SourcePtr>& files);

// A folder stands for the `.rules` files below it, in the order of their paths.
std::vector<SourcePtr> read_rule_files(const std::vector<std::string>& paths);

}  // namespace pleat
