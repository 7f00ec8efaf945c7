// What a plan computes from the parts that it has matched: guards, constants and the replacement.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "core/term/term.h"

namespace pleat {

// The registers of a plan are numbered in one series, in the order of the steps that set them.
enum class TermRegister : int { Subject };
enum class ConstantRegister : int {};
enum class CursorRegister : int {};  // A place in a block.
enum class ListRegister : int {};    // The operands of a list that are not yet taken.

// Where the value of a pattern's variable is.
using Register = std::variant<TermRegister, ConstantRegister>;

// An operator of the table or, with a name, one that a rule file declares.
struct OperatorId {
    Op op = Op::Const;
    std::string name = {};
    bool is_constructor = false;
    // In a dialect: its place among the declarations, and the flags that a recipe builds it with.
    size_t number = 0;
    uint32_t flags = 0;

    static OperatorId of(Term term);
    bool operator==(const OperatorId&) const = default;
};

// An expression over registers, which refers to no context.
struct Recipe {
    struct Literal {
        int64_t bits;
        bool operator==(const Literal&) const = default;
    };

    // How a replacement in a dialect uses what was matched, which is the first operand.
    enum class Reuse : uint8_t {
        Repeated,  // More than once.
        Kept,      // As it is, or built anew by the second operand if a part of it has to change.
        Trimmed,   // The same, and built anew also if it has a flag that is not written.
    };

    std::variant<Literal, TermRegister, ConstantRegister, OperatorId, Reuse> head;
    std::vector<Recipe> operands = {};
    Elem elem = Elem::None;   // `None` is the type that the rule is firing at.
    bool is_constant = true;  // Then it gives a scalar, and no term is built.
    bool is_wide = true;      // Whether it has the lanes of the subject, or one.

    // `Op::Const` for a literal or a register.
    Op op() const {
        const auto* id = std::get_if<OperatorId>(&head);
        return id != nullptr ? id->op : Op::Const;
    }
    const std::string& name() const { return std::get<OperatorId>(head).name; }
    bool is_constructed() const {
        return op() == Op::Declared && std::get<OperatorId>(head).is_constructor;
    }
    // `known` is asked about such a claim without building it.
    bool is_open_comparison() const { return info(op()).typing == Typing::Compare && !is_constant; }
    bool operator==(const Recipe&) const = default;
};

// What the steps so far have matched, from which recipes are made.
struct Matched {
    std::map<Symbol, Register> variables;
    std::unordered_map<Term, TermRegister> named;  // By the term that `@` names.
    std::optional<TermRegister> check;             // Whose message a new check takes.
    Elem rule_type = Elem::None;                   // Until a step has bound it.
    bool has_vectors = false;

    // Whether every variable of the term is bound.
    bool binds(Term term) const;
    TermRegister term_of(Term variable) const {
        return std::get<TermRegister>(variables.at(variable.symbol()));
    }
    Recipe recipe(Term term) const;
};

}  // namespace pleat
