// Emits the code that reads and writes the labels of memory, and that calls the runtime.
#pragma once
#include "../runtime/interface.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"

namespace hotloop {
using namespace llvm;

// A value has one label. A structure or array in registers has one for each scalar in it, unless it is huge.
using Labels = SmallVector<Value *, 1>;
constexpr uint64_t MOST_SCALARS = 64;

inline uint64_t scalarsIn(Type *type) {
    if (type->isArrayTy())
        return type->getArrayNumElements() * scalarsIn(type->getArrayElementType());
    uint64_t count = !type->isStructTy();
    if (type->isStructTy())
        for (Type *field : type->subtypes())
            count += scalarsIn(field);
    return count;
}

inline bool isHuge(Type *type) { return scalarsIn(type) > MOST_SCALARS; }
inline unsigned labelsIn(Type *type) { return isHuge(type) ? 1 : scalarsIn(type); }

class Shadow : public IRBuilder<> {
public:
    IntegerType *const labelType;
    Constant *const none;

    Shadow(Module &module, unsigned labelBytes)
        : IRBuilder<>(module.getContext()), labelType(getIntNTy(8 * labelBytes)), none(ConstantInt::get(labelType, 0)),
          module(module), layout(module.getDataLayout()), labelBytes(labelBytes) {
        MDBuilder metadata(Context);
        scope = MDNode::get(Context, metadata.createAliasScope("labels", metadata.createAliasScopeDomain("hotloop")));
        passing = new GlobalVariable(module, ArrayType::get(getInt64Ty(), sizeof(Passing) / 8), false,
                                     GlobalValue::ExternalLinkage, nullptr, "hotloop_passing", nullptr,
                                     GlobalValue::InitialExecTLSModel);
    }

    Value *join(Value *first, Value *second) {
        return first == none || first == second ? second : second == none ? first : CreateOr(first, second);
    }

    Value *join(ArrayRef<Value *> labels) {
        Value *all = none;
        for (Value *label : labels)
            all = join(all, label);
        return all;
    }

    // A set of labels that the runtime keeps in a variable.
    Value *labelsNamed(StringRef variable) {
        return CreateTrunc(get(getInt64Ty(), GetInsertBlock()->getModule()->getOrInsertGlobal(variable, getInt64Ty())),
                           labelType);
    }

    // A choice by the rank's own number passes no label on, or all that is read under `if (rank == 0)` would have it.
    Value *withoutOwnRank(Value *label) {
        return label == none ? label : CreateAnd(label, CreateNot(labelsNamed("hotloop_own_rank")));
    }

    Value *word(Value *label) { return CreateZExt(label, getInt64Ty()); }
    Value *at(Value *base, uint64_t offset) { return offset ? CreateConstGEP1_64(getInt8Ty(), base, offset) : base; }
    Value *passed(uint64_t offset) { return at(CreateThreadLocalAddress(passing), offset); }
    Value *sizeOf(Type *type) { return getInt64(layout.getTypeStoreSize(type).getKnownMinValue()); }

    // The optimiser is told that the program's own accesses never touch ours.
    void keepApart(Instruction &access) {
        access.setMetadata(LLVMContext::MD_noalias,
                           MDNode::concatenate(access.getMetadata(LLVMContext::MD_noalias), scope));
    }

    Value *get(Type *type, Value *address) { return ours(CreateAlignedLoad(type, address, Align(1))); }
    void put(Value *value, Value *address) { ours(CreateAlignedStore(value, address, Align(1))); }
    void increment(Value *address) { put(CreateAdd(get(getInt64Ty(), address), getInt64(1)), address); }

    Value *runtime(const Twine &name, Type *result, ArrayRef<Value *> arguments) {
        SmallVector<Type *> types;
        for (Value *argument : arguments)
            types.push_back(argument->getType());
        CallInst *call =
            CreateCall(module.getOrInsertFunction(name.str(), FunctionType::get(result, types, false)), arguments);
        call->setDoesNotThrow();
        return call;
    }

    Labels load(Type *type, Value *address) {
        if (isHuge(type))
            return {CreateTrunc(runtime("hotloop_labels_of", getInt64Ty(), {address, sizeOf(type)}), labelType)};
        Labels labels;
        Value *shadow = shadowOf(address);
        forEachScalar(type, 0, [&](Type *scalar, uint64_t offset) {
            // A wide integer may be several fields that travel together.
            uint64_t size = layout.getTypeStoreSize(scalar).getKnownMinValue();
            uint64_t step = scalar->isIntegerTy() || scalar->isVectorTy() ? 4 : size;
            labels.push_back(none);
            for (uint64_t part = 0; part < size; part += step)
                labels.back() = join(labels.back(), get(labelType, at(shadow, (offset + part) * labelBytes)));
        });
        return labels;
    }

    void store(Type *type, Value *address, ArrayRef<Value *> labels) {
        if (isHuge(type))
            return (void)runtime("hotloop_set", getVoidTy(), {address, sizeOf(type), word(labels[0])});
        Value *shadow = shadowOf(address);
        auto label = labels.begin();
        forEachScalar(type, 0, [&](Type *scalar, uint64_t offset) {
            unsigned size = layout.getTypeStoreSize(scalar).getKnownMinValue();
            put(CreateVectorSplat(size, *label++), at(shadow, offset * labelBytes));
        });
    }

    void setOrigin(Value *address, Value *node) {
        Value *offset = CreateAnd(CreatePtrToInt(address, getInt64Ty()), ADDRESS_MASK & ~3ULL);
        put(CreatePtrToInt(node, getInt32Ty()), CreateGEP(getInt8Ty(), area(ORIGIN_BASE), offset));
    }

    // Tells the tree of a node's labels, unless it knows them.
    void note(Value *node, Value *labels) {
        Value *known = get(getInt64Ty(), at(node, offsetof(Node, last)));
        callIfNew("hotloop_note", labels, known, {node, labels});
    }

    void cutShort(Value *node, Value *labels) { callIfNew("hotloop_cut_short", labels, getInt64(0), {node, labels}); }

    void add(Type *type, Value *address, Value *label) {
        Value *known = word(get(labelType, shadowOf(address)));
        callIfNew("hotloop_add", word(label), known, {address, sizeOf(type), word(label)});
    }

private:
    Module &module;
    const DataLayout &layout;
    const unsigned labelBytes;
    MDNode *scope;
    GlobalVariable *passing;

    Instruction *ours(Instruction *access) {
        access->setMetadata(LLVMContext::MD_alias_scope, scope);
        return access;
    }

    Value *area(uint64_t base) { return CreateIntToPtr(getInt64(base), getPtrTy()); }

    Value *shadowOf(Value *address) {
        return CreateGEP(labelType, area(SHADOW_BASE), CreateAnd(CreatePtrToInt(address, getInt64Ty()), ADDRESS_MASK));
    }

    void forEachScalar(Type *type, uint64_t offset, function_ref<void(Type *, uint64_t)> visit) {
        if (auto *structure = dyn_cast<StructType>(type))
            for (unsigned i = 0; i < structure->getNumElements(); i++)
                forEachScalar(structure->getElementType(i),
                              offset + layout.getStructLayout(structure)->getElementOffset(i), visit);
        else if (auto *array = dyn_cast<ArrayType>(type))
            for (uint64_t i = 0; i < array->getNumElements(); i++)
                forEachScalar(array->getElementType(), offset + i * layout.getTypeAllocSize(array->getElementType()),
                              visit);
        else
            visit(type, offset);
    }

    // The test lives in a function that is inlined later, so that the blocks under analysis stay whole.
    void callIfNew(StringRef name, Value *labels, Value *known, SmallVector<Value *> arguments) {
        arguments.push_back(CreateIsNotNull(CreateAnd(labels, CreateNot(known))));
        std::string guardName = (name + ".if").str();
        runtime(guardName, getVoidTy(), arguments);
        Function *guard = module.getFunction(guardName);
        if (!guard->isDeclaration())
            return;
        InsertPointGuard keep(*this);
        guard->setLinkage(Function::InternalLinkage);
        guard->addFnAttr(Attribute::AlwaysInline);
        auto *test = BasicBlock::Create(Context, "", guard), *rare = BasicBlock::Create(Context, "", guard),
             *done = BasicBlock::Create(Context, "", guard);
        SmallVector<Value *> own(make_pointer_range(guard->args()));
        SetCurrentDebugLocation({});
        SetInsertPoint(test);
        CreateCondBr(own.pop_back_val(), rare, done, MDBuilder(Context).createBranchWeights(1, 10000));
        SetInsertPoint(rare);
        runtime(name, getVoidTy(), own);
        CreateBr(done);
        SetInsertPoint(done);
        CreateRetVoid();
    }
};
} // namespace hotloop
