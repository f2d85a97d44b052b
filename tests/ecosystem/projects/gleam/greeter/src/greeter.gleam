import words

@external(erlang, "greeter_ffi", "runtime")
fn runtime() -> String

@external(erlang, "io", "put_chars")
pub fn print(text: String) -> Nil

pub fn main() -> Nil {
  print(words.join(["Hello", "from", runtime()]) <> "\n")
}
