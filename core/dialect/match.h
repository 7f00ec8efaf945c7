// What the steps of a plan do on another compiler's IR. Generated matchers and the interpreter of
// plans both call these. It needs no terms and no solver: only the arithmetic of constants.
#pragma once

#include <algorithm>
#include <memory_resource>
#include <span>
#include <utility>

#include "core/term/scalar.h"

namespace pleat {

// What a ruleset makes of a node. The host puts the replacement in the node's place.
template <typename Node>
struct Rewritten {
    Node replacement;
    std::string_view rule;
};

// A constant for a guard, where to make a node of it would be wasted.
struct Bits {
    uint64_t value;
};

// A row of a generated table, which has one for each declaration of a dialect.
template <typename Adapter>
struct OperatorRow {
    std::string_view name;
    typename Adapter::Op op{};  // Unused for a guard or a constructor.
    bool commutes = false;
};

// As an adapter has them: a float's IEEE bits, or an integer's with zeros above its width.
inline uint64_t bits_of(Scalar value) {
    if (value.elem == Elem::F32) return std::bit_cast<uint32_t>(static_cast<float>(value.real()));
    return static_cast<uint64_t>(value.bits) & ~uint64_t{0} >> (64 - bit_width(value.elem));
}
inline Scalar scalar_of(Elem type, uint64_t bits) {
    if (type == Elem::F32)
        return Scalar::rounded(type, std::bit_cast<float>(static_cast<uint32_t>(bits)));
    if (type == Elem::F64) return Scalar::rounded(type, std::bit_cast<double>(bits));
    const int spare = 64 - bit_width(type);
    return {type, signed_ints.has(type) ? static_cast<int64_t>(bits << spare) >> spare
                                        : static_cast<int64_t>(bits << spare >> spare)};
}

// One attempt to rewrite one node. `Names` is generated from the dialect, and turns the numbers in
// plans into the adapter's enumerators and functions.
template <typename Names>
class DialectMatch {
public:
    using Adapter = typename Names::Adapter;
    using Node = typename Adapter::Node;

    // Many rules ask for a node's operator, so the adapter is asked once.
    struct Seen {
        Node node{};
        typename Adapter::Op op{};
        bool operator==(const Seen& other) const { return node == other.node; }
    };

    // For a guard or a constructor.
    struct Argument {
        std::optional<Node> made;
        Scalar value;

        Argument(const Seen& seen) : made(seen.node) {}
        Argument(Scalar constant, std::optional<Node> node = std::nullopt)
            : made(node), value(constant) {}
        Node node(Adapter& ir) const {
            return made ? *made : ir.make_constant(Names::type(value.elem), bits_of(value));
        }
        uint64_t bits() const { return bits_of(value); }
    };

    // A part of a replacement. Nothing is built until all of it is known to change the subject.
    enum class Draft : uint32_t {};

    explicit DialectMatch(Adapter& ir) : ir_(ir) {}

    Seen start(Node subject, typename Adapter::Op op) { return {subject_ = subject, op}; }
    const Rewritten<Node>& result() const { return result_; }

    static bool is(const Seen& term, size_t number) {
        return term.op == Names::operators[number].op;
    }
    bool has_flags(const Seen& term, uint32_t flags) const {
        if constexpr (Names::flags.empty()) {
            return flags == 0;
        } else {
            return (adapter_flags(flags) & ~static_cast<unsigned>(ir_.flags(term.node))) == 0;
        }
    }
    bool is_stable(const Seen& term) const {
        if constexpr (has_unstable_values) return ir_.is_stable(term.node);
        return true;
    }
    Seen operand(const Seen& term, size_t position) const {
        return seen(ir_.operand(term.node, position));
    }
    Elem type(const Seen& term) const { return Names::elem(ir_.type(term.node)); }
    bool is_constant(const Seen& term) const { return ir_.constant(term.node).has_value(); }
    Scalar value(const Seen& constant) const {
        return scalar_of(type(constant), ir_.constant(constant.node).value_or(0));
    }

    // An overflow of an `index` is remembered, and fails the next `holds` or `replace`.
    Scalar compute(Op op, Elem result, std::span<const Scalar> operands) {
        const std::optional<Scalar> value = pleat::compute(op, result, operands);
        overflowed_ |= !value;
        return value.value_or(Scalar{result, 0});
    }
    Scalar compute(Op op, Elem result, std::initializer_list<Scalar> operands) {
        const Scalar first = *operands.begin();
        // The commonest in guards, and how one plan has a negative literal at every width.
        if (unsigned_ints.has(first.elem)) {
            if (op == Op::Eq) return Scalar::truth(first == *std::rbegin(operands));
            if (op == Op::BitNot) return scalar_of(result, ~bits_of(first));
            if (op == Op::Neg) return scalar_of(result, -bits_of(first));
        }
        return compute(op, result, std::span(operands.begin(), operands.size()));
    }
    bool holds(bool condition) { return !std::exchange(overflowed_, false) && condition; }
    bool guard(size_t number, std::span<const Argument> arguments) {
        return !overflowed_ && Names::guard(ir_, number, arguments);
    }
    bool guard(size_t number, std::initializer_list<Argument> arguments) {
        return guard(number, std::span(arguments.begin(), arguments.size()));
    }

    Draft keep(const Seen& term) { return add({Role::Kept, term.node}); }
    Draft constant(Scalar value) { return add({Role::Constant, std::nullopt, value}); }
    template <typename Drafts = std::initializer_list<Draft>>
    Draft build(size_t number, uint32_t flags, Elem type, const Drafts& operands) {
        return add({Role::Built, std::nullopt, {type, 0}, number, flags, operands});
    }
    template <typename Drafts = std::initializer_list<Draft>>
    Draft construct(size_t number, Elem type, const Drafts& operands) {
        return add({Role::Constructed, std::nullopt, {type, 0}, number, 0, operands});
    }

    // The proof takes all uses of a value to agree. One that may not, as LLVM's `undef`, is frozen.
    Draft repeat(Draft value) {
        if constexpr (has_unstable_values) {
            if (!ir_.is_stable(*at(value).node))
                return add({Role::Frozen, std::nullopt, {}, 0, 0, {&value, 1}});
        }
        return value;
    }
    Draft reuse(Draft matched, Draft anew) { return at(anew).is_altered ? anew : matched; }
    Draft trim(Draft matched, Draft anew) {
        if constexpr (!Names::flags.empty()) {
            Part part = at(anew);
            part.is_altered |=
                static_cast<unsigned>(ir_.flags(*at(matched).node)) != adapter_flags(part.flags);
            anew = add(part);
        }
        return reuse(matched, anew);
    }

    // Whether the rule fires: nothing overflowed, and the subject is not the replacement already.
    bool replace(std::string_view rule, Draft replacement) {
        const bool fires =
            holds(true) && !is_already(subject_, replacement) && fire(rule, made(replacement));
        scratch_.reset();
        return fires;
    }

    // A replacement that is sure to fire needs no draft.
    bool fire(std::string_view rule, Node replacement) {
        result_ = {replacement, rule};
        return true;
    }
    Node make(Scalar constant) { return Argument(constant).node(ir_); }
    Node make(size_t number, uint32_t flags, Elem type, std::span<const Node> operands) {
        const typename Adapter::Op op = Names::operators[number].op;
        if constexpr (Names::flags.empty()) {
            return ir_.make(op, Names::type(type), operands);
        } else {
            return ir_.make(op, Names::type(type), operands, adapter_flags(flags));
        }
    }

private:
    static constexpr bool has_unstable_values = requires(Adapter ir, Node node) {
        ir.is_stable(node);
    };

    enum class Role : uint8_t { Kept, Constant, Built, Constructed, Frozen };
    struct Part {
        Role role;
        std::optional<Node> node;
        Scalar value = {};  // Its type, and a constant's bits.
        size_t number = 0;
        uint32_t flags = 0;
        std::span<const Draft> operands = {};
        bool is_altered = false;  // It is frozen or trimmed, or holds a part that is.

        bool operator==(const Part& other) const {
            return role == other.role && node == other.node && value == other.value &&
                   number == other.number && flags == other.flags &&
                   is_altered == other.is_altered && std::ranges::equal(operands, other.operands);
        }
    };

    // Most attempts draft nothing, and few replacements need the heap.
    struct Scratch {
        Scratch() { parts.reserve(8); }

        std::array<std::byte, 2048> buffer;
        std::pmr::monotonic_buffer_resource memory{buffer.data(), buffer.size()};
        std::pmr::vector<Part> parts{&memory};
    };

    Seen seen(Node node) const { return {node, ir_.op(node)}; }
    Part& at(Draft draft) { return scratch_->parts[static_cast<size_t>(draft)]; }

    static unsigned adapter_flags(uint32_t flags) {
        unsigned mask = 0;
        for (size_t i = 0; i < Names::flags.size(); i++)
            mask |= (flags >> i & 1) != 0 ? Names::flags[i].second : 0;
        return mask;
    }

    // Equal parts are built once.
    Draft add(Part part) {
        std::pmr::vector<Part>& parts = (scratch_ ? *scratch_ : scratch_.emplace()).parts;
        part.is_altered |= part.role == Role::Frozen;
        for (const Draft each : part.operands) part.is_altered |= at(each).is_altered;
        const auto number = std::find(parts.begin(), parts.end(), part) - parts.begin();
        if (number < std::ssize(parts)) return static_cast<Draft>(number);
        if (!part.operands.empty()) {
            auto* kept =
                parts.get_allocator().template allocate_object<Draft>(part.operands.size());
            part.operands = {kept, std::ranges::copy(part.operands, kept).out};
        }
        parts.push_back(std::move(part));
        return static_cast<Draft>(number);
    }

    bool is_already(Node node, Draft draft) {
        const Part& part = at(draft);
        if (part.role == Role::Kept) return node == *part.node;
        if (part.role == Role::Frozen) return is_already(node, part.operands.front());
        const Seen term = seen(node);
        if (part.role == Role::Constructed || type(term) != part.value.elem) return false;
        if (part.role == Role::Constant) return is_constant(term) && value(term) == part.value;
        const auto has_operands = [&](size_t swap) {
            for (size_t i = 0; i < part.operands.size(); i++) {
                if (!is_already(ir_.operand(node, i ^ swap), part.operands[i])) return false;
            }
            return true;
        };
        return is(term, part.number) && has_flags(term, part.flags) &&
               (has_operands(0) || (Names::operators[part.number].commutes && has_operands(1)));
    }

    Node made(Draft draft) {
        Part& part = at(draft);
        if (!part.node) part.node = make(part);
        return *part.node;
    }

    Node make(const Part& part) {
        if (part.role == Role::Constant) return make(part.value);
        if (part.role == Role::Constructed) {
            std::pmr::vector<Argument> arguments(&scratch_->memory);
            arguments.reserve(part.operands.size());
            for (const Draft each : part.operands) {
                const bool is_bits = at(each).role == Role::Constant;
                arguments.emplace_back(at(each).value, is_bits ? at(each).node : made(each));
            }
            return Names::construct(ir_, part.number, Names::type(part.value.elem), arguments);
        }
        std::pmr::vector<Node> operands(&scratch_->memory);
        operands.reserve(part.operands.size());
        for (const Draft each : part.operands) operands.push_back(made(each));
        if constexpr (has_unstable_values) {
            if (part.role == Role::Frozen) return ir_.freeze(operands.front());
        }
        return make(part.number, part.flags, part.value.elem, operands);
    }

    Adapter& ir_;
    Node subject_{};
    Rewritten<Node> result_{};
    bool overflowed_ = false;
    std::optional<Scratch> scratch_;
};

}  // namespace pleat
