import Lean.Data.Json
import Lean.Environment
import Lean.Util.FoldConsts
import Lean.Util.ReplaceExpr
open Lean System

/-!
Loads the base commit's `Subject` and reads the candidate's declarations as data, so no notation, macro, option or
program of the candidate is ever active here. A theorem is proved if the kernel accepts the candidate's term at the
base commit's type. The kernel lets no name be declared twice, so that type means what the user wrote.
-/

structure State where
  env : Kernel.Environment
  allowedAxioms : Array Name
  terms : Array Expr := #[]
  /-- What each of the candidate's declarations is called here. It gets a new name if its own is taken. -/
  names : NameMap Name := {}
  /-- Why a declaration cannot be built on. -/
  faults : NameMap String := {}
  /-- Constants known to rest on allowed axioms only. -/
  clean : NameSet := {}
  /-- Definitions of the base commit that the candidate gives another meaning. -/
  changed : Array Name := #[]

abbrev JudgeM := StateRefT State IO

def fail (message : String) : IO α := throw (.userError message)

def field [FromJson α] (row : Json) (index : Nat) : IO α := .ofExcept (row.getArrVal? index >>= fromJson?)

def name (json : Json) : IO Name := do
  (← IO.ofExcept json.getArr?).foldlM (init := .anonymous) fun
    | parent, .str part => pure (.str parent part)
    | parent, part => .num parent <$> .ofExcept part.getNat?

partial def level (row : Json) : IO Level := do
  match (← field row 0 : String) with
  | "zero" => return .zero
  | "succ" => return .succ (← level (← field row 1))
  | "max" => return .max (← level (← field row 1)) (← level (← field row 2))
  | "imax" => return .imax (← level (← field row 1)) (← level (← field row 2))
  | _ => return .param (← name (← field row 1))

def termAt (row : Json) (index : Nat) : JudgeM Expr := do
  let position : Nat ← field row index
  (← get).terms[position]?.getDM (fail "A term is used before it is given.")

def constantAt (row : Json) (index : Nat) : JudgeM Name := do
  let constant ← name (← field row index)
  return ((← get).names.find? constant).getD constant

def term (kind : String) (row : Json) : JudgeM Expr := do
  match kind with
  | "bvar" => return .bvar (← field row 1)
  | "sort" => return .sort (← level (← field row 1))
  | "const" => return .const (← constantAt row 1) (← (← field row 2 : List Json).mapM (level ·))
  | "app" => return .app (← termAt row 1) (← termAt row 2)
  | "fun" => return .lam `x (← termAt row 1) (← termAt row 2) .default
  | "forall" => return .forallE `x (← termAt row 1) (← termAt row 2) .default
  | "let" => return .letE `x (← termAt row 1) (← termAt row 2) (← termAt row 3) false
  | "nat" => return .lit (.natVal (← field row 1))
  | "string" => return .lit (.strVal (← field row 1))
  | "proj" =>
    -- The kernel narrows this number to a machine word, so a huge one must not reach it.
    return .proj (← name (← field row 1)) (min (← field row 2) 0xffffff) (← termAt row 3)
  | _ => fail "A line is neither a term nor a declaration."

def axiomFault (constant : Name) : String :=
  if constant == ``sorryAx then "rests on sorry"
  else if constant.components.contains `_native || constant.getPrefix == `Lean then
    s!"trusts compiled code ({constant}); native_decide and bv_decide are not checked by the kernel"
  else s!"rests on the axiom {constant}, which is not allowed"

/-- The first reason not to build on `constants`, however deep it lies. -/
def faultBehind (constants : Array Name) : JudgeM (Option String) := do
  let { env, allowedAxioms, faults, clean, .. } ← get
  let mut (seen, pending) := (clean, constants)
  while let some constant := pending.back? do
    pending := pending.pop
    if let some fault := faults.find? constant then return fault
    if seen.contains constant then continue
    -- A constant that is not there yet is for the kernel to refuse, and must not be remembered as clean.
    let some info := env.find? constant | continue
    if info matches .axiomInfo _ && !allowedAxioms.contains constant then return axiomFault constant
    seen := seen.insert constant
    pending := pending ++ info.getUsedConstantsAsSet.toArray
  modify ({ · with clean := seen })
  return none

/-- Axioms are looked for first: given `Lean.reduceBool`, the kernel would run compiled code. -/
def add (declaration : Declaration) (parts : List Expr) (ifRejected : String) : JudgeM (Option String) := do
  if let some fault ← faultBehind (parts.toArray.flatMap (·.getUsedConstants)) then return fault
  let .ok env := (← get).env.addDeclCore 0 0 declaration none | return ifRejected
  modify ({ · with env })
  return none

def settle (constant localName : Name) (fault : Option String) : JudgeM Unit :=
  modify fun state => { state with
    names := state.names.insert constant localName
    faults := fault.elim state.faults (state.faults.insert localName) }

def rejection (constant : Name) := s!"rests on {constant}, which the kernel rejects"

def freeName (constant : Name) : JudgeM Name :=
  return if ((← get).env.find? constant).isSome then `_candidate ++ constant else constant

/-- Without the annotations that an export leaves out. -/
partial def plain (e : Expr) : Expr := e.replace fun
  | .mdata _ inner => plain inner
  | .letE binder type value body true => Expr.letE binder (plain type) (plain value) (plain body) false
  | _ => none

def isSame (ours theirs : Expr) : Bool := plain ours == theirs

def declareValue (kind : String) (row : Json) : JudgeM Unit := do
  let constant ← name (← field row 1)
  let levelParams ← (← field row 2 : List Json).mapM (name ·)
  let (type, value) := (← termAt row 3, ← termAt row 4)
  let env := (← get).env
  let signature : ConstantVal := { name := ← freeName constant, levelParams, type }
  let height (used : Name) := match env.find? used with
    | some (.defnInfo { hints := .regular height, .. }) => height
    | _ => 0
  let declaration : Declaration := match kind with
    | "theorem" => .thmDecl { signature with value }
    | "opaque" => .opaqueDecl { signature with value, isUnsafe := false }
    | _ => .defnDecl { signature with
        value, safety := .safe, hints := .regular (1 + value.getUsedConstants.foldl (max · <| height ·) 0) }
  let fault ← add declaration [type, value] (rejection constant)
  if let (none, some ours) := (fault, env.find? constant) then
    let isSameValue := ours matches .thmInfo _ || (ours.value? (allowOpaque := true)).any (isSame · value)
    if ours.levelParams == levelParams && isSame ours.type type && isSameValue then
      if (← faultBehind #[constant]).isNone then return ← settle constant constant none
    else if !(ours matches .thmInfo _) && !constant.isInternal then
      modify fun state => { state with changed := state.changed.push constant }
  settle constant signature.name fault

def declareInductive (row : Json) : JudgeM Unit := do
  let types ← (← field row 1 : List Json).mapM fun member => do
    let ctors ← (← field member 2 : List Json).mapM fun it =>
      return ({ name := ← name (← field it 0), type := ← termAt it 1 } : Constructor)
    return ({ name := ← name (← field member 0), type := ← termAt member 1, ctors } : InductiveType)
  let first :: _ := types | return
  let signatures := types.flatMap fun type => (type.name, type.type) :: type.ctors.map fun it => (it.name, it.type)
  let env := (← get).env
  let fault ← if let some (.inductInfo ours) := env.find? first.name then
      let isUnchanged := ours.ctors == first.ctors.map (·.name) &&
        signatures.all fun (constant, type) => (env.find? constant).any (isSame ·.type type)
      pure (if isUnchanged then none else some s!"rests on {first.name}, which is not as the base commit defines it")
    else
      let levels ← (← field row 2 : List Json).mapM (name ·)
      add (.inductDecl levels (← field row 3) types false) (signatures.map (·.2)) (rejection first.name)
  for (constant, _) in signatures do settle constant constant fault

def readLine (line : String) : JudgeM Unit := do
  let row ← IO.ofExcept (Json.parse line)
  match (← field row 0 : String) with
  | kind@"theorem" | kind@"def" | kind@"opaque" => declareValue kind row
  | "inductive" => declareInductive row
  | "axiom" =>
    -- Never added. If the base commit has an axiom of this name, that one stands in for it.
    let constant ← name (← field row 1)
    unless (← get).env.find? constant matches some (.axiomInfo _) do
      settle constant (← freeName constant) (axiomFault constant)
  | kind =>
    let e ← term kind row
    modify fun state => { state with terms := state.terms.push e }

def judge (statement : ConstantInfo) : JudgeM (Option String) := do
  let { names, changed, .. } ← get
  let some proof := names.find? statement.name | return "is missing"
  let value := Expr.const proof (statement.levelParams.map .param)
  let hint := if changed.isEmpty then "" else s!" (changed: {", ".intercalate (changed.toList.map toString)})"
  add (.thmDecl { statement.toConstantVal with name := `_certified ++ statement.name, value }) [statement.type, value]
    s!"is not the statement of the base commit{hint}"

/-- The theorems to prove, or why the user's file does not state them. -/
def statements (base : Environment) (asked : Array Name) : ExceptT String JudgeM (Array ConstantInfo) := do
  let own := base.header.moduleData.back!.constants
  let found ← if asked.isEmpty then
      own.filterM fun info => return info matches .thmInfo _ && !(privateToUserName info.name).isInternal &&
        (← faultBehind #[info.name]).isSome
    else asked.mapM fun wanted => do
      let some info@(.thmInfo _) := own.find? (privateToUserName ·.name == wanted)
        | throw s!"it has no theorem {wanted}. Give its full name, with the namespace"
      return info
  if found.isEmpty then throw "it has no theorem left to prove. State one with `sorry` as its proof"
  for info in found do
    if let some fault ← faultBehind info.type.getUsedConstants then
      throw s!"the statement of {info.name} itself {fault}. Only proofs may be left open"
  return found

structure Job where
  base : String
  proof : String
  theorems : Array String
  axioms : Array String
  deriving FromJson

/-- Prints `{problem}` if the user's file is at fault, or else `{name, fault}` for each theorem. -/
def main (arguments : List String) : IO Unit := do
  let job : Job ← IO.ofExcept (Json.parse (← IO.FS.readFile arguments.head!) >>= fromJson?)
  searchPathRef.modify (FilePath.mk job.base :: ·)
  let base ← importModules #[{ module := `Subject }] {}
  let allowedAxioms := (job.axioms.map (·.toName)).filter (· != ``sorryAx)
  StateRefT'.run' (s := ({ env := base.toKernelEnv, allowedAxioms } : State)) do
    match ← (statements base (job.theorems.map (·.toName))).run with
    | .error problem => IO.println (Json.mkObj [("problem", problem)]).compress
    | .ok wanted =>
      let proof ← IO.FS.Handle.mk job.proof .read
      repeat
        let line ← proof.getLine
        if line.isEmpty then break
        readLine line
      for statement in wanted do
        let shown := toString (privateToUserName statement.name)
        IO.println (Json.mkObj [("name", shown), ("fault", toJson (← judge statement))]).compress
