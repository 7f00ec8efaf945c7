// Another compiler's IR as a rule file declares it, and the rules over it. Meanings are Pleat's
// expressions over the bits of values, so a type of a dialect goes by the `Elem` of its bits.
#pragma once

#include <deque>
#include <memory>

#include "core/rules/rule.h"

namespace pleat {

// Bit `i` is a dialect's flag number `i`.
using FlagSet = uint32_t;

// A declaration at one choice of its types.
struct Meaning {
    std::vector<Term> parameters;
    Elem result = Elem::Bool;
    // Of a guard, its claim. Of a constructor, its claim about `result_variable`.
    Term value = {};
    // Conditions on the parameters, and on `poison_of` each.
    Term poison = {};
    Term undefined = {};
    Term arbitrary = {};
    std::map<FlagSet, Term> poison_by_flag = {};
    std::vector<Term> strict = {};  // The parameters whose poison always reaches the result.
};

// The variable that says whether another is poison.
Term poison_of(Term variable);
Term result_variable(Context& context, Elem type);

struct Declaration {
    enum class Kind : uint8_t { Operator, Guard, Constructor };

    Kind kind;
    std::string name;
    Location where;
    size_t number = 0;  // Its place in the dialect.
    bool commutes = false;
    FlagSet flags = 0;
    std::vector<Meaning> typings = {};

    size_t arity() const { return typings.front().parameters.size(); }
    // A parameter called `c0` or the like takes a constant, whose bits C++ gets.
    bool takes_bits(size_t position) const;
};

struct Dialect {
    std::string name;
    bool is_built_in = false;
    std::map<Elem, std::string> types = {};
    std::map<std::string, ElemSet, std::less<>> classes = {};  // Each type is also a class.
    std::vector<std::string> flags = {};
    std::deque<Declaration> declarations = {};
    std::string text = {};  // All its declarations, as they were written.

    const Declaration* find(std::string_view name) const;
    std::vector<std::string> flag_names(FlagSet set) const;
    // As in `add.nsw.nuw`.
    std::string spelling(const Declaration& declaration, FlagSet set) const;
};

// What a name of a dialect is called in C++: `icmp.eq` is `IcmpEq`.
std::string enumerator_for(std::string_view name);

// A part of a rule. A name stands for one part, however often it is written.
struct RulePart {
    enum class Kind : uint8_t { Variable, Constant, Call };

    Kind kind;
    Elem type = Elem::None;
    std::string name = {};  // Of a variable, or the one that `@` gave.
    Term constant = {};     // A literal, `c0`, or what a fold computes from those.
    const Declaration* callee = nullptr;
    size_t typing = 0;
    FlagSet flags = 0;
    std::vector<size_t> operands = {};

    const Meaning& meaning() const { return callee->typings.at(typing); }
    bool is_arbitrary() const { return callee != nullptr && !meaning().arbitrary.is_constant(0); }
};

// A rule at one choice of its types.
struct DialectInstance {
    std::string types;            // As a message names them: `i8`, or `i8 with U = i1`.
    Elem type;                    // That of `T`.
    std::vector<RulePart> parts;  // Operands come first, and so does all of the pattern.
    size_t pattern = 0;
    size_t replacement = 0;
    // Over the constants, and over a variable for each call of a guard.
    Term guard = {};
    std::map<Symbol, size_t> guard_calls = {};

    bool is_matched(size_t part) const { return part <= pattern; }
    // How often each part occurs below this one, were all names written out.
    std::vector<size_t> occurrences(size_t root) const;
    // By part: whether the pattern is sure to be poison if that part is.
    std::vector<bool> strict_parts() const;
};

struct DialectRule {
    Rule heading;  // The name and place. It has no instances of its own.
    std::vector<DialectInstance> instances;
};

struct DialectRuleset {
    std::string name;
    Location where;
    const Dialect* dialect;
    std::vector<DialectRule> rules = {};
};

// All that some rule files hold.
struct DialectBook {
    RuleBook native;                                 // What is about Pleat's own IR.
    std::vector<std::unique_ptr<Dialect>> dialects;  // Those that the files declare or use.
    std::vector<DialectRuleset> rulesets;
};

// The context has no `op` yet, so none can hide a function that a built-in dialect calls. Raises
// `Error` with the mistakes that it finds.
DialectBook read_with_dialects(Context& context, const std::vector<SourcePtr>& files);

}  // namespace pleat
