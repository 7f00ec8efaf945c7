#include "core/ir/term.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <algorithm>
#include <deque>
#include <memory_resource>
#include <string>

namespace pleat {
namespace {

constexpr int saturated = 65535;

uint64_t mix(uint64_t seed, uint64_t value) {
    const uint64_t product = (seed ^ value) * 0x9e3779b97f4a7c15;
    return product ^ (product >> 29);
}

struct Key {
    uint64_t hash;
    Op op;
    Type type;
    Terms operands;
    int64_t payload;
};

struct ByStructure {
    using is_transparent = void;
    using is_avalanching = void;
    size_t operator()(Term term) const { return term.hash(); }
    size_t operator()(const Key& key) const { return key.hash; }
    bool operator()(Term a, Term b) const { return a == b; }
    bool operator()(const Key& key, Term term) const {
        return key.hash == term.hash() && key.op == term.op() && key.type == term.type() &&
               key.payload == term.payload() && key.operands.size() == term.arity() &&
               std::equal(key.operands.begin(), key.operands.end(), term.operands().begin());
    }
};

struct Name {
    std::string text;
    uint64_t hash;
    int fresh_suffix = 0;
    Term variable{};  // The one last asked for by this name.
};

bool holds_symbol(Op op) {
    return op == Op::Var || op == Op::Label || op == Op::Declared || op == Op::Check || op == Op::Extern;
}

}  // namespace

struct Context::Tables {
    std::pmr::monotonic_buffer_resource arena{1 << 16};
    boost::unordered_flat_set<Term, ByStructure, ByStructure> terms;
    std::deque<Name> names;
    boost::unordered_flat_map<std::string_view, Symbol> symbols;
    std::vector<std::vector<Elem>> tuples;
    boost::unordered_flat_map<Symbol, std::vector<Definition>> definitions;
    std::array<Term, 512> recent_constants;  // Constants are most of what is made.
};

Context::Context() : tables_(std::make_unique<Tables>()) {}
Context::~Context() = default;

Term Context::make(Op op, Type type, Terms operands, int64_t payload) {
    uint64_t hash = mix(uint64_t{std::bit_cast<uint32_t>(type)} << 8, static_cast<uint64_t>(op));
    hash = mix(hash, holds_symbol(op) ? tables_->names[payload].hash : payload);
    for (const Term operand : operands) hash = mix(hash, operand.hash());
    const auto found = tables_->terms.find(Key{hash, op, type, operands, payload});
    if (found != tables_->terms.end()) return *found;

    void* memory = tables_->arena.allocate(sizeof(Node) + operands.size_bytes(), alignof(Node));
    auto* node = new (memory) Node{.context = this,
                                   .hash = hash,
                                   .variables = op == Op::Var ? uint64_t{1} << (payload % 64) : 0,
                                   .ops = bit(op),
                                   .payload = payload,
                                   .id = static_cast<uint32_t>(term_count()),
                                   .arity = static_cast<uint32_t>(operands.size()),
                                   .type = type,
                                   .height = 0,
                                   .size = 1,
                                   .op = op,
                                   .uses = 0};
    std::uninitialized_copy(operands.begin(), operands.end(), reinterpret_cast<Term*>(node + 1));
    for (const Term operand : operands) {
        const Node& child = *operand.node_;
        node->variables |= child.variables;
        node->ops |= child.ops;
        node->height = std::min(std::max<int>(node->height, child.height + 1), saturated);
        node->size = std::min(node->size + child.size, saturated);
        child.uses = std::min(child.uses + 1, 2);
    }
    tables_->terms.insert(Term(node));
    return Term(node);
}

Term Context::constant(Scalar value, int lanes) {
    const Type type(value.elem, lanes);
    Term& recent = tables_->recent_constants[(static_cast<uint64_t>(value.bits) + 131 * static_cast<uint64_t>(value.elem)) % tables_->recent_constants.size()];
    if (!recent || recent.payload() != value.bits || recent.type() != type) recent = make(Op::Const, type, Terms(), value.bits);
    return recent;
}

Term Context::variable(Symbol name, Type type) {
    Term& recent = tables_->names[static_cast<size_t>(name)].variable;
    if (!recent || recent.type() != type) recent = make(Op::Var, type, Terms(), static_cast<int64_t>(name));
    return recent;
}

Term Context::fresh(std::string_view hint, Type type) {
    std::string name(hint);
    while (tables_->symbols.contains(name)) {
        int& suffix = tables_->names[static_cast<size_t>(intern(hint))].fresh_suffix;
        name = std::string(hint) + "_" + std::to_string(++suffix);
    }
    return variable(name, type);
}

Symbol Context::intern(std::string_view text) {
    const auto found = tables_->symbols.find(text);
    if (found != tables_->symbols.end()) return found->second;
    const auto symbol = static_cast<Symbol>(tables_->names.size());
    tables_->names.push_back({std::string(text), boost::hash<std::string_view>()(text)});
    tables_->symbols.emplace(tables_->names.back().text, symbol);
    return symbol;
}

std::string_view Context::text(Symbol symbol) const {
    return tables_->names[static_cast<size_t>(symbol)].text;
}

Type Context::tuple_type(const std::vector<Elem>& parts) {
    auto& tuples = tables_->tuples;
    const auto number = std::find(tuples.begin(), tuples.end(), parts) - tuples.begin();
    if (number == std::ssize(tuples)) tuples.push_back(parts);
    return {Elem::Tuple, static_cast<int>(number)};
}

std::vector<Elem> Context::parts(Type type) const {
    return type.elem == Elem::Tuple ? tables_->tuples[type.lanes] : std::vector{type.elem};
}

void Context::define(Symbol name, Definition definition) {
    tables_->definitions[name].push_back(std::move(definition));
}

std::span<const Definition> Context::definitions(Symbol name) const {
    const auto found = tables_->definitions.find(name);
    if (found == tables_->definitions.end()) return {};
    return found->second;
}

size_t Context::term_count() const { return tables_->terms.size(); }

}  // namespace pleat
