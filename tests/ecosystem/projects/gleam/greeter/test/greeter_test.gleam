import greeter
import words

pub fn main() -> Nil {
  assert words.join(["déjà", "vu"]) == "déjà vu"
  greeter.print("all passed\n")
}
