// Validates each file that is named as Swagger 2.0, and prints what is wrong with each.
import SwaggerParser from "@apidevtools/swagger-parser";

const problems = [];
for (const file of process.argv.slice(2)) {
  try {
    const api = await SwaggerParser.validate(file, { resolve: { external: false } });
    problems.push(api.swagger === "2.0" ? "" : "it is not Swagger 2.0");
  } catch (error) {
    problems.push(error.message);
  }
}
console.log(JSON.stringify(problems));
